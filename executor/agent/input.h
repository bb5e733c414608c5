/* A step's standard input, of which each task that takes it gets all. Tasks read at their own pace,
 * within a window. Usually only one of them reads at all, and the others must not hold it up: what
 * they leave goes to a deleted file, up to a bound. Past that the caller is told once, by
 * `waiting`. */
#pragma once

#include "executor/agent/callers.h"

/* `is_shared_with_nodes`: tasks elsewhere may be waiting for more, even if none here is. */
struct input *input_new(const struct caller *caller, bool is_shared_with_nodes);
void input_free(struct input *input); /* Accepts NULL. */

/* Takes the descriptor, which does not block. */
void input_add_reader(struct input *input, int fd);

/* Empty data is the end. The caller is sent input_taken when it may send more. */
void input_feed(struct input *input, ProtobufCBinaryData data);
