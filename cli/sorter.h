/* Sorts rows by keys such as "P,-t": letters or names of fields, descending after a "-". */
#pragma once

#include "cli/table.h"

/* Where the keys leave two rows equal, tie_break decides. */
int table_sort(const struct field *fields, const char *keys, void *rows, size_t count, size_t size,
               int (*tie_break)(const void *, const void *), struct error *err);

/* For rows that come and go: it keeps only their values. Equal ones stay in their order. */
struct sorter;

/* Returns NULL for a key that is no field. */
struct sorter *sorter_new(const struct field *fields, const char *keys, struct error *err);
void sorter_free(struct sorter *sorter);

void sorter_add(struct sorter *sorter, const void *row);
void sorter_forget_rows(struct sorter *sorter);

/* The rows' indexes, in order. The caller frees them. */
size_t *sorter_order(const struct sorter *sorter);
