/* Framed messages over a socket, on an event loop. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdbool.h>

#include "common/message.h"

struct link;

/* Any handler may free the link. None is called from within a link_* function. */
struct link_handlers {
    const ProtobufCMessageDescriptor *incoming;
    void (*received)(void *owner, void *message); /* The handler frees the message. */
    void (*closed)(void *owner, const char *why); /* The handler frees the link. */
    void (*drained)(void *owner);                 /* All that was sent has left. May be NULL. */
};

/* The link owns the descriptor. */
struct link *link_new(struct event_base *loop, int fd, const struct link_handlers *handlers,
                      void *owner);

/* A link over a stream that has these options. `explain` may name the cause of its failure. */
enum {
    LINK_STREAM_OPTIONS = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS
};
struct link *link_over(struct bufferevent *stream,
                       const char *(*explain)(struct bufferevent *stream),
                       const struct link_handlers *handlers, void *owner);

void link_free(struct link *link); /* Accepts NULL. What has not left yet is dropped. */

void link_send(struct link *link, const void *message);

/* Bytes that were sent and have not left yet. */
size_t link_backlog(const struct link *link);

/* While paused it delivers no message, but still notices that the peer has gone. */
void link_pause(struct link *link);
void link_resume(struct link *link);

/* Each large message is taken from the budget while it comes in. One that does not fit closes the
 * link. */
void link_share_budget(struct link *link, size_t *bytes_left);

/* Closes the link if the next message has not come within this time. */
void link_expect_within(struct link *link, int seconds);
