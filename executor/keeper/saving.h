/* A keeper's side of a checkpoint. One that fails leaves the job frozen and unharmed, for the
 * scheduler to decide on. */
#pragma once

#include "executor/keeper/custody.h"

/* For EXAMINE and CHECKPOINT, which may be repeated. */
void saving_obey(struct custody *custody, const Order *order);

void saving_try(struct custody *custody); /* Again, after LOITERING. */
void saving_read_report(struct custody *custody);

/* CRIU cannot be interrupted safely, so this kills the job. */
_Noreturn void saving_abandon(struct custody *custody, const char *why);
