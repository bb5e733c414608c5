/* Files that have a name outside the private folders, and yet are the job's alone. CRIU is told
 * that they have none, so it copies them into the image and brings them back as deleted files.
 *
 * - What NFS makes of a file that is deleted while open: it lasts only until it is closed.
 * - The counters of a Java VM, in /tmp whatever $TMPDIR says. They would tie the job to its host,
 *   where the next VM that the user starts removes them as stale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "checkpoint/examine/held_file.h"

/* Starts zeroed. */
struct carried_files {
    struct carried_name *names;
    size_t count;
};

/* Returns whether the file is one of them. */
bool carried_files_add(struct carried_files *files, const struct held_file *file);

/* After the last of them, and after criu_take_rights(): sets what CRIU finds in its environment.
 * Fails with -EAGAIN if one of them has another name too. */
int carried_files_settle(const struct carried_files *files, struct error *err);

void carried_files_free(struct carried_files *files);
