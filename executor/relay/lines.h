/* TLS connections to other relays. A handshake costs a good part of a short step, so one more is
 * made ahead of need for each host that has been called. Any thread may use this. */
#pragma once

#include <openssl/ssl.h>

#include "common/error.h"

struct lines *lines_new(SSL_CTX *tls);

/* Returns a blocking connection that has carried nothing yet, for tls_close(); or NULL. */
SSL *lines_take(struct lines *lines, const char *address, struct error *err);

/* Makes the next one for that address, unless there is one. For when a call is over. */
void lines_prepare(struct lines *lines, const char *address);
