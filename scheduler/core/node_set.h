/* Sets of nodes as bare words, which searches combine several at a time without a copy. */
#pragma once

#include "common/memory.h"

enum {
    NODES_PER_WORD = 64
};

struct node_set {
    uint64_t *words;
    unsigned first, end; /* No word outside these has a member. */
};

/* For each bit of the word with this index, as the index of a node. */
#define for_each_node_in_word(node, word_index, word)                                              \
    for (uint64_t rest_ = (word), node = 0;                                                        \
         rest_ && (node = (word_index)*NODES_PER_WORD + __builtin_ctzll(rest_), true);             \
         rest_ &= rest_ - 1)

#define for_each_node(node, set)                                                                   \
    for (unsigned word_ = (set)->first; word_ < (set)->end; word_++)                               \
    for_each_node_in_word(node, word_, (set)->words[word_])

static inline unsigned node_words(unsigned node_count)
{
    return node_count / NODES_PER_WORD + 1;
}

/* An empty one. The caller frees its words. */
static inline struct node_set node_set_new(unsigned node_count)
{
    unsigned count = node_words(node_count);
    return (struct node_set){ .words = xcalloc(count, sizeof(uint64_t)), .first = count };
}

static inline uint64_t node_bit(unsigned node)
{
    return UINT64_C(1) << node % NODES_PER_WORD;
}

static inline bool node_set_has(const struct node_set *set, unsigned node)
{
    return set->words[node / NODES_PER_WORD] & node_bit(node);
}

static inline void node_set_add(struct node_set *set, unsigned node)
{
    unsigned word = node / NODES_PER_WORD;
    set->words[word] |= node_bit(node);
    set->first = word < set->first ? word : set->first;
    set->end = word < set->end ? set->end : word + 1;
}

static inline void node_set_remove(struct node_set *set, unsigned node)
{
    set->words[node / NODES_PER_WORD] &= ~node_bit(node);
}

static inline bool node_sets_meet(const struct node_set *a, const struct node_set *b)
{
    for (unsigned word = a->first; word < a->end; word++)
        if (a->words[word] & b->words[word])
            return true;
    return false;
}
