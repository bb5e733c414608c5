/* Room in a node's memory for that of a job's GPUs, which passes through it on the way to an image
 * and back. attempt->gpu_mib is what the job's limit has been raised by meanwhile. */
#pragma once

#include "executor/node/attempt.h"

/* For one with devices that is to be examined or dumped. Fails if they cannot be saved, or there is
 * no room. May be repeated. */
int gpu_room_make_for_dump(struct attempt *attempt, struct error *err);

/* For one that will resume: when it is launched, and before it is confined. */
void gpu_room_expect(struct attempt *attempt, const GpuNeeds *needs);
int gpu_room_make_for_restore(struct attempt *attempt, struct error *err);

/* Takes the room back if the attempt is no longer being dumped or restored. That may take
 * further calls, and ends a job that has grown into the room. */
void gpu_room_review(struct attempt *attempt);
