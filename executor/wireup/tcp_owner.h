/* Who is at the other end of a TCP connection within this host. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Fails if the kernel cannot even describe this listening socket. */
int tcp_owners_are_known(int listener_fd, struct error *err);

/* Asks the kernel which user made the peer's socket. For IPv4. Returns 0 or a negative errno:
 * -ENOTCONN if the peer has closed it, after which the kernel no longer knows. */
int tcp_peer_owner(int fd, uid_t *owner);
