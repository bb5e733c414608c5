/* What every command does at its start and its end: options, --help, --version and errors. */
#pragma once

#include "cli/options.h"

struct command {
    /* What follows the command's name in --help: the synopsis, and on further lines what it does.
     * An indented line is one form of its operands, and after two spaces what that form does. */
    const char *usage;
    const struct option_group *groups;
    enum operand_order order;
    bool takes_operands;
    void (*print_more_help)(void); /* May be NULL. */
};

/* The parsers' fields borrow from it, so it lasts as long as they do. */
struct invocation {
    struct arguments environment;
    struct arguments line;
};

/* Reads the command line and the environment, and does command_apply(). Answers --help and
 * --version, and then exits. */
int command_start(const struct command *command, int argc, char **argv, struct invocation *out,
                  struct error *err);

/* Applies the environment's options and then, so that they prevail, the command line's. */
int command_apply(struct invocation *invocation, struct error *err);

/* Prints "COMMAND: error: ..." on stderr. */
void command_complain(const char *format, ...) PRINTF_LIKE(1);

/* Prints "COMMAND: warning: ..." if stderr is a terminal. Programs that run commands take
 * anything on stderr for a failure, or for part of the answer. */
void command_hint(const char *format, ...) PRINTF_LIKE(1);

/* The exit status for a result that is a status or a negative errno. Reports err for the latter,
 * and fails too if stdout could not be written. */
int command_finish(int result, const struct error *err);
