/* The file of srun --multi-prog, which gives each task its own command.
 *
 * A line has ranks ("0", "1-3,7", or "*" for all that are left), and then a command whose words are
 * divided and quoted as in a shell. Outside quotes, %t is the task's rank and %o its place among
 * the line's ranks. */
#pragma once

#include <stdint.h>

#include "cli/words.h"
#include "common/error.h"

/* `commands` has one empty list for each task; the caller clears them, also after a failure. Ranks
 * beyond the step's are passed over. `name` is for errors. */
int multi_prog_parse(const char *text, const char *name, struct words *commands, uint32_t tasks,
                     struct error *err);

/* One more than the highest rank that the text names; 0 if it names none, or has "*". */
uint32_t multi_prog_count(const char *text);
