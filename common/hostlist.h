/* Host lists as Slurm writes them: "n[1-4,7],gpu[01-02],r[1-2]n[1-3]". */
#pragma once

#include <stddef.h>

#include "common/error.h"

enum {
    MAX_HOSTLIST_NAMES = 1 << 20
};

struct hostlist {
    char **names;
    size_t count;
};

/* Keeps the order and any repeats. An empty text gives an empty list. */
int hostlist_expand(const char *text, struct hostlist *out, struct error *err);

/* Frees the names and leaves the list empty. */
void hostlist_clear(struct hostlist *list);

/* Folds neighbours and keeps the order, so expanding gives the same names. The caller frees it. */
char *hostlist_compress(const char *const *names, size_t count);
