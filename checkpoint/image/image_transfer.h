/* An image as a stream of bytes. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Moves exactly this many bytes one way. Returns 0 or a negative errno. */
struct image_stream {
    int (*move)(void *context, void *data, size_t size);
    void *context;
};

int image_send(int image_fd, struct image_stream output, struct error *err);

/* Fills an empty folder with files that anybody who can reach it may read. Does not sync or verify.
 */
int image_receive(int image_fd, struct image_stream input, struct error *err);
