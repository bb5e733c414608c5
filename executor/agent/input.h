/* A step's standard input, of which each task that takes it gets all. Tasks read at their own pace,
 * within a window: usually only one of them reads at all, and the others must not hold it up. */
#pragma once

#include "executor/agent/callers.h"

struct input *input_new(const struct caller *caller);
void input_free(struct input *input); /* Accepts NULL. */

/* Takes the descriptor, which does not block. */
void input_add_reader(struct input *input, int fd);

/* Empty data is the end. The caller is sent input_taken when it may send more. */
void input_feed(struct input *input, ProtobufCBinaryData data);
