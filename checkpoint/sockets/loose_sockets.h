/* Sockets that are not in an image. A kept one is the very same socket after the restore: the
 * kernel goes on with its connection meanwhile, and loses no byte, for as long as somebody holds it
 * open. Any other comes back as a connection that its peer has reset. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/preload/socket_plugin.h"

/* Adds the socket to the manifest. If it is kept, a copy of the descriptor joins `kept`. */
int loose_socket_add(Manifest *manifest, int fd, struct kept_sockets *kept, struct error *err);

/* These come after criu_take_rights(), and set what CRIU's plugin finds in its environment. What
 * they make lasts as long as the process. */

/* Once CRIU has dumped the job, loose_sockets_note_ids() completes the manifest from the rows. */
int loose_sockets_leave_out(const Manifest *manifest, struct socket_row **rows, struct error *err);
void loose_sockets_note_ids(Manifest *manifest, const struct socket_row *rows);

/* Fails if a connection that was kept has broken since the dump. */
int loose_sockets_supply(const Manifest *manifest, struct kept_sockets kept, struct error *err);
