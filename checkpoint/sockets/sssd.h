/* The connection that sssd's library keeps after a look-up of a user or a group.
 *
 * It is cut, and the library makes another at the next look-up. But in the midst of one the library
 * may take a lost connection to mean "no such user". So it is cut only between look-ups, or when a
 * whole answer is waiting in it, which the job then still gets. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/examine/held_file.h"

/* Returns 1 if the file is such a connection, which is then in the manifest, and 0 if it is not.
 * Fails with -EAGAIN during a look-up. It must see each process that holds the connection. */
int sssd_note(Manifest *manifest, const struct held_file *file, struct error *err);
