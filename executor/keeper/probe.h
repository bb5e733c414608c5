#pragma once

#include "common/error.h"

/* Dumps and restores a small process of an ordinary user, as a keeper would a job. Leaves what CRIU
 * learned of the kernel in the cache folder, if one is named, which spares each later run that
 * work. */
int probe_checkpoints(const char *cache, struct error *err);
