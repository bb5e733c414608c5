/* Moving images between executors, over TLS and on threads of their own. */
#pragma once

#include <openssl/ssl.h>

#include "common/daemon/tcp.h"
#include "executor/node/spool.h"

struct transfers *transfers_new(struct event_base *loop, const struct spool *spool, SSL_CTX *tls);

/* Starts serving this spool's images at some port of the address's host, unless that has been done.
 * Returns where, which is borrowed, or NULL. */
const char *transfers_serve(struct transfers *transfers, struct tcp_address host,
                            struct error *err);

/* failure is NULL if the image has come. Its code is EBADMSG if the source has no sound image to
 * give. */
typedef void fetch_callback(void *argument, const struct error *failure);

/* Copies the image that an attempt left on another node to a new folder, and calls back on the
 * loop. */
void transfers_fetch(struct transfers *transfers, const char *address, const AttemptId *source,
                     const char *folder, fetch_callback *callback, void *argument);
