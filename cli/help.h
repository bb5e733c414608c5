/* The text of --help. The man pages and the bash completions are made from it, by the scripts in
 * packaging/manual, so they rely on its layout. */
#pragma once

#include "cli/command.h"

/* groups are the command's, with the options that every command has. */
void help_print(const struct command *command, const struct option_group *groups);
