/* The options with which squeue and sinfo choose how their table looks. */
#pragma once

#include "cli/options.h"
#include "cli/table.h"

/* Of -o, -O and -l, the last one given decides the columns. */
struct layout {
    const char *format; /* NULL: one of the command's own. */
    bool by_name;
    bool is_long;
    bool no_header;
    const char *sort;
};

/* Each takes a struct layout. */
option_parser option_format_letters;
option_parser option_format_names;
option_parser option_long;

/* own_format has letters, and serves if the user gave no format. */
int layout_table(const struct layout *layout, const struct field *fields, const char *own_format,
                 struct table *out, struct error *err);

/* The titles, and above them the date for -l. */
void layout_print_header(const struct layout *layout, const struct table *table);
