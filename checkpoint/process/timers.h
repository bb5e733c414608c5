/* Timerfds, which CRIU gets wrong: an absolute one rings up to a second early, or though it was not
 * set, and a periodic one that came due while the job was frozen never rings again. The caller
 * shares the job's clocks. */
#pragma once

#include "checkpoint/examine/held_file.h"
#include "checkpoint/manifest.pb-c.h"

/* Adds the file to the manifest, which owns its parts, if it is a timerfd. */
int timers_note(Manifest *manifest, const struct held_file *file, struct error *err);

/* Sets them anew, in processes that are rebuilt and do not run yet. */
int timers_reset(const Manifest *manifest, struct error *err);
