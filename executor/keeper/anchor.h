/* Holding an image's sockets open until it is restored. The keeper that made the image stays for
 * that, since no daemon's restart touches it. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "executor/keeper/executor_link.h"

/* Over a Unix socket. The receiver knows how many to expect, and keeps those that came. */
int descriptors_send(int socket_fd, struct kept_sockets kept, struct error *err);
int descriptors_receive(int socket_fd, size_t count, struct kept_sockets *kept, struct error *err);

/* For a keeper whose job's end is on record. */
_Noreturn void anchor_hold(struct executor_link *link, int folder_fd, struct kept_sockets kept);

/* Gets copies of the sockets that an image needs, if any, from the keeper that holds them. */
int anchor_fetch(int image_fd, const Manifest *manifest, struct kept_sockets *kept,
                 struct error *err);
