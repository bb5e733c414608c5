/* TLS 1.3 under the cluster key. The key is pre-shared and no certificate is trusted, so a
 * handshake succeeds only between two hosts that both hold it. */
#pragma once

#include <openssl/ssl.h>

#include "common/error.h"

/* One context serves both roles. Refuses a key that other users could read. */
int tls_context_load(const char *key_path, SSL_CTX **out, struct error *err);
