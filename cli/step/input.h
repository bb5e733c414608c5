/* Reads a step's stdin, one portion at a time, without ever waiting for it. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

struct input;

/* `deliver` borrows the bytes. None means the end, after which it is not called again. */
typedef void input_handler(void *owner, uint8_t *data, size_t size);

/* Borrows the descriptor. A terminal is read only while this process is in its foreground. */
struct input *input_new(struct event_base *loop, int fd, input_handler *deliver, void *owner);
void input_free(struct input *input); /* Accepts NULL. */

/* Asks for the next portion. */
void input_want(struct input *input);
