/* Telling whether the files that a job leaves behind are the same when it comes back. */
#pragma once

#include <stdbool.h>

#include "checkpoint/examine/held_file.h"
#include "checkpoint/manifest.pb-c.h"

struct stamping {
    Manifest *manifest; /* It owns its parts. */
    void *seen;         /* NULL at first. */
};

/* Records a file that does not travel, and whether it ties the job to this host. */
void stamps_add(struct stamping *stamping, const struct held_file *file);

/* Must follow the last stamps_add(). Reads files only if the stamps are wanted. */
void stamps_finish(struct stamping *stamping, bool are_wanted);

/* Fails if one of the files has changed since, or something else has taken its place. */
int stamps_verify(const Manifest *manifest, struct error *err);
