#pragma once

#include <openssl/ssl.h>

#include "common/link.h"

/* Like link_new(), over TLS. */
struct link *link_new_tls(struct event_base *loop, int fd, SSL_CTX *context, bool accepting,
                          const struct link_handlers *handlers, void *owner);
