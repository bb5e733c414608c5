/* Passes calls from any thread to the one that runs an event loop, in order. */
#pragma once

#include <event2/event.h>

#include "common/error.h"

struct mailbox;

/* It lasts as long as the process. NULL on failure. */
struct mailbox *mailbox_new(struct event_base *loop, struct error *err);

void mailbox_post(struct mailbox *mailbox, void (*call)(void *argument), void *argument);

/* Makes the calls that wait, now. For the loop's thread. */
void mailbox_drain(struct mailbox *mailbox);
