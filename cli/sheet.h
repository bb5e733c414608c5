/* A sorted table whose rows are laid out as they come, so that only their lines take memory. */
#pragma once

#include "cli/sorter.h"

struct sheet;

/* Borrows the table. The fields and keys are as for a sorter. */
int sheet_new(const struct table *table, const struct field *fields, const char *keys,
              struct sheet **out, struct error *err);
void sheet_free(struct sheet *sheet); /* Accepts NULL. */

void sheet_add(struct sheet *sheet, const void *row);
void sheet_forget_rows(struct sheet *sheet);
void sheet_print(struct sheet *sheet, FILE *stream);
