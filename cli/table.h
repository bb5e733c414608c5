/* The one table printer. A command lists the fields that its rows have; a format picks some of
 * them as columns. Every cell is made printable, and widths count UTF-8 characters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/units.h"

/* Room for the text of one field, which lasts until the cell is next used. Start with all zeros. */
struct cell {
    char brief[64];
    char *owned;
};

const char *cell_format(struct cell *cell, const char *format, ...) PRINTF_LIKE(2);
const char *cell_number(struct cell *cell, uint64_t number);
const char *cell_units(struct cell *cell, struct unit_text text);
const char *cell_take(struct cell *cell, char *text); /* Frees it later. */
void cell_clear(struct cell *cell);

/* Returns a text that lies in the cell or outlives it, or NULL if the row has no such value. */
typedef const char *field_text(const void *row, struct cell *cell);

/* A table of these ends with a field that has no name. */
struct field {
    const char *name;
    char letter;
    const char *title; /* NULL: the name. */
    field_text *text;
    int64_t (*rank)(const void *row); /* For sorting, if the text does not sort as it should. */
    const char *fixed;                /* Without a function: the text of every row. */
    int width;                        /* For table_parse_report(); negative aligns left. */
    unsigned traits;                  /* The command's own. */
    bool overflows;                   /* A number that is wider than its column is not cut. */
};

const char *field_value(const struct field *field, const void *row, struct cell *cell);

/* For --help. */
void fields_print(const struct field *fields);

struct column {
    const struct field *field;
    size_t width; /* 0: as wide as each text. */
    bool right;
    char *suffix;
};

struct table {
    char *prefix;
    struct column *columns;
    size_t count;
    const char *absent; /* Stands for a value that a row does not have. */
    bool marks_cuts;    /* With a "+". */
    bool ruled;         /* Dashes under the titles. */
};

/* "%.10i %j": a letter for each field, after a dot to align it right and a width. */
int table_parse_letters(const struct field *fields, const char *format, struct table *out,
                        struct error *err);

/* "JobID:.10|,Name": the same with names, 20 wide without a colon, and a suffix after the width. */
int table_parse_names(const struct field *fields, const char *format, struct table *out,
                      struct error *err);

/* "JobID,Name%20,State%-12", as in sacct: a space after each column, and ruled titles. */
int table_parse_report(const struct field *fields, const char *format, struct table *out,
                       struct error *err);

/* Drops widths and rules, and puts the delimiter between the columns, or after each. */
void table_delimit(struct table *table, const char *delimiter, bool after_last);

/* The same columns, with these fields in place of those of the same names. If the last of them,
 * which has no name, has a fixed text, it takes the place of all others. The result borrows from
 * the table; the caller frees only its array of columns. */
struct table table_with_fields(const struct table *table, const struct field *fields);

void table_clear(struct table *table);
#define autotable cleanup_with(table_clear)

void table_print_titles(const struct table *table, FILE *stream);
void table_print_row(const struct table *table, const void *row, FILE *stream);

/* By its letter or its name. Returns NULL if there is none. */
const struct field *field_named(const struct field *fields, const char *name, struct error *err);
