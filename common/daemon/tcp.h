/* TCP between the hosts of a cluster. An address is "1.2.3.4:5" or "[::1]:5". */
#pragma once

#include <sys/socket.h>

#include "common/error.h"

struct tcp_address {
    struct sockaddr_storage storage;
    int length;
};

int tcp_address_parse(const char *text, struct tcp_address *out, struct error *err);
char *tcp_address_format(const struct tcp_address *address); /* The caller frees it. */

/* The address of this end of a socket. */
struct tcp_address tcp_local_address(int fd);
void tcp_address_clear_port(struct tcp_address *address);

/* Returns a descriptor that does not block. Port 0 stands for any that is free. */
int tcp_listen(const struct tcp_address *address, struct error *err);

/* Returns a tuned descriptor. With SOCK_NONBLOCK in flags, the connection may be under way. */
int tcp_connect(const struct tcp_address *address, int flags, struct error *err);

/* Small messages leave at once, and a peer that has vanished is noticed within half a minute, by
 * blocking calls too. */
void tcp_tune(int fd);

/* For a tuned socket whose peer may stay silent, or stop reading, for any length of time. */
void tcp_allow_stalls(int fd);
