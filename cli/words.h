/* A list of strings that owns them. All zeros is the empty list. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/memory.h"

struct words {
    char **items;
    size_t count;
};

#define autowords cleanup_with(words_clear)

void words_add(struct words *words, const char *word); /* Copies it. */
void words_take(struct words *words, char *word);      /* Frees it later. */

/* Adds the parts of "a,b, c" without the spaces around them, and no empty ones. A comma between
 * square brackets does not divide. */
void words_split(struct words *words, const char *list);

bool words_contain(const struct words *words, const char *word);
bool words_contain_in_any_case(const struct words *words, const char *word);

/* Frees the strings and leaves the list empty. */
void words_clear(struct words *words);

/* With commas between. The caller frees it. */
char *join_with_commas(char *const *items, size_t count);
