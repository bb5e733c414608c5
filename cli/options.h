/* The option parser of every command. It reads words as GNU getopt_long does: unique prefixes,
 * bundles of letters, options among the operands and "--". Options pasted with typographic dashes
 * or no-break spaces work too.
 *
 * Reading and applying are separate steps, so that a command decides which source prevails. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "cli/words.h"
#include "common/error.h"

/* value is NULL if the option came without one. It lasts as long as its struct arguments. */
typedef int option_parser(const char *value, void *field, struct error *err);

/* A table of these ends with a row that has no name. */
struct option_row {
    const char *name;
    const char *alias; /* Another long name. */
    char letter;
    bool value_is_optional; /* Then it must be in the same word. */
    bool command_line_only;
    const char *value;    /* Its name in --help; "" for none there; NULL if it takes none. */
    const char *variable; /* The environment variable that also sets it. */
    const char *rival; /* Options, with commas between, that the same source may not also give. */
    option_parser *parse;
    size_t offset; /* Of the parser's field, in the group's target. */
    const char *help;
    const char *lacking; /* For an option that Sublet does not have: why it is refused. */
};

/* A list of these ends with a group that has no rows. */
struct option_group {
    const struct option_row *rows;
    void *target;
};

#define FOR_EACH_OPTION(group, row, groups)                                                        \
    for (const struct option_group *group = (groups); (group)->rows; (group)++)                    \
        for (const struct option_row *row = (group)->rows; (row)->name; (row)++)

struct option_use {
    const struct option_row *row;
    void *field;
    char *value;
    char *origin; /* For errors: "job.sh:3", "SBATCH_TIMELIMIT", or NULL on the command line. */
};

/* What one source gave, in order. All zeros is empty. */
struct arguments {
    struct option_use *uses;
    size_t count;
    struct words operands;
};

#define autoarguments cleanup_with(arguments_clear)

void arguments_clear(struct arguments *arguments);

enum operand_order {
    OPERANDS_ANYWHERE,
    OPERANDS_END_OPTIONS
};

/* These two add to *out. origin is NULL for the command line. */
int options_read(const struct option_group *groups, const struct words *words,
                 enum operand_order order, const char *origin, struct arguments *out,
                 struct error *err);
int options_read_environment(const struct option_group *groups, struct arguments *out,
                             struct error *err);

/* Runs the parsers. A value that is refused is tried once more as pasted text. */
int options_apply(struct arguments *arguments, struct error *err);

option_parser option_flag;       /* bool */
option_parser option_text;       /* const char *; an empty value gives NULL. */
option_parser option_words;      /* struct words, from a list with commas. */
option_parser option_more_words; /* The same, but a repeat adds to the list. */
