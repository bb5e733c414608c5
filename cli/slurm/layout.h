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
    uint32_t interval_s; /* Between listings; 0 for one alone. */
    bool is_dated;       /* Even without -l or an interval. */
    char *cluster;       /* A name to print above the titles, or NULL. */
};

/* Each takes a struct layout. */
option_parser option_format_letters;
option_parser option_format_names;
option_parser option_long;
option_parser option_iterate;

/* own_format has letters, and serves if the user gave no format. */
int layout_table(const struct layout *layout, const struct field *fields, const char *own_format,
                 struct table *out, struct error *err);

/* The titles, and above them the date and the cluster if they are wanted. */
void layout_print_header(const struct layout *layout, const struct table *table);

/* Lists once, or at each interval until that fails. */
int layout_repeat(const struct layout *layout, int (*list)(struct error *err), struct error *err);
