/* TLS 1.3 under the cluster key. The key is pre-shared and no certificate is trusted, so a
 * handshake succeeds only between two hosts that both hold it. */
#pragma once

#include <openssl/ssl.h>

#include "common/error.h"

/* One context serves both roles. Refuses a key that other users could read. */
int tls_context_load(const char *key_path, SSL_CTX **out, struct error *err);

/* Blocking connections, for threads. */

#define autotls __attribute__((cleanup(tls_close)))

/* Takes the descriptor. `role` is SSL_accept or SSL_connect. Returns NULL if the handshake fails.
 */
SSL *tls_shake_hands(SSL_CTX *context, int fd, int (*role)(SSL *connection));
void tls_close(SSL **connection); /* Accepts a NULL one. */

/* Both move exactly this many bytes on an SSL, and return 0 or -EPIPE. */
int tls_read(void *connection, void *data, size_t size);
int tls_write(void *connection, void *data, size_t size);
