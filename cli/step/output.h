/* Brings the output of tasks to its files, so that the lines of two tasks never mix. */
#pragma once

#include "cli/step/streams.h"
#include "cli/step/writer.h"

enum {
    LONGEST_WHOLE_LINE = 1 << 20 /* A longer one is passed on in parts. */
};

struct output;

/* Borrows all three. */
struct output *output_new(struct writer *writer, const struct streams *streams,
                          const struct stream_options *options);
void output_free(struct output *output); /* Accepts NULL. */

/* Takes bytes of a task's stream 1 or 2. */
void output_add(struct output *output, uint32_t rank, uint32_t stream, struct piece bytes);

/* Passes on what a task left without a newline. */
void output_end_task(struct output *output, uint32_t rank);
