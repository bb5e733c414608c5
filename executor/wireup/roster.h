/* Which ranks of this node are inside MPI, and so when a step must be aborted lest it hang. It
 * sends at most one Abort, whose message says what the rank did. Ranks of other nodes are ignored.
 */
#pragma once

#include <stdbool.h>

#include "executor/wireup/outlet.h"

struct roster;

/* Borrows both. */
struct roster *roster_new(const StepNode *node, const struct outlet *outlet);
void roster_free(struct roster *roster);

/* MPI_Init and MPI_Finalize. A task may run several MPI programs, one after another. */
void roster_join(struct roster *roster, uint32_t rank);
void roster_leave(struct roster *roster, uint32_t rank);

void roster_exit(struct roster *roster, uint32_t rank, int wait_status);
void roster_abort(struct roster *roster, uint32_t rank, int exit_code, const char *message);

bool roster_all_exited(const struct roster *roster);
