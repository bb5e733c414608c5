/* The locks of fcntl(F_SETLK), which a process loses when it closes any descriptor of the file.
 * CRIU takes them, and then opens and closes each file that the process had mapped. So SQLite, for
 * one, would resume without the locks on its write-ahead log's index. */
#pragma once

#include "checkpoint/examine/held_file.h"
#include "checkpoint/manifest.pb-c.h"

/* Adds those held through this descriptor to the manifest, which owns its parts. */
int record_locks_note(Manifest *manifest, const struct held_file *file, struct error *err);

/* Has the processes, which are rebuilt and do not run yet, take them again. */
int record_locks_retake(const Manifest *manifest, struct error *err);
