/* A set of CPUs, memory nodes or GPUs, laid out as the kernel's masks are. All zeros is empty. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ID_LIMIT = 8192, /* The kernel can be built for no more CPUs. */
    IDS_PER_WORD = sizeof(unsigned long) * CHAR_BIT
};

struct id_set {
    unsigned long words[ID_LIMIT / IDS_PER_WORD];
};

static inline bool id_set_has(const struct id_set *set, uint32_t id)
{
    return id < ID_LIMIT && (set->words[id / IDS_PER_WORD] >> id % IDS_PER_WORD & 1);
}

static inline void id_set_add(struct id_set *set, uint32_t id)
{
    if (id < ID_LIMIT)
        set->words[id / IDS_PER_WORD] |= 1UL << id % IDS_PER_WORD;
}

unsigned id_set_count(const struct id_set *set);
void id_set_add_all(struct id_set *set, const struct id_set *more);
void id_set_remove_all(struct id_set *set, const struct id_set *unwanted);

/* As "0-3,8". The caller frees it. */
char *id_set_format(const struct id_set *set);

/* Reads such a list, as far as the text is one. */
struct id_set id_set_parse(const char *text);
