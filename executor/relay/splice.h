#pragma once

#include <openssl/ssl.h>

/* Passes bytes both ways between a plain socket and a TLS connection, until both have ended. All
 * that one side sent before it closed still reaches the other. */
void splice_streams(int plain_fd, SSL *tls);
