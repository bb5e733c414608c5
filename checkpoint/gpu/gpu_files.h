/* The descriptors and mappings of NVIDIA's drivers in a frozen job. CRIU can save none of them. */
#pragma once

#include <stdbool.h>

#include "checkpoint/cuda.pb-c.h"
#include "checkpoint/examine/held_file.h"

/* Lists the processes that have opened such a file, and the descriptors that others have inherited.
 * *out is NULL if there are none; the caller frees it with message_free(). */
int gpu_files_find(const char *cgroup, CudaState **out, struct error *err);

bool gpu_file_is(const struct held_file *file);

/* For such a file that is left at the dump. Only an inherited descriptor passes, and comes back as
 * one of /dev/null. `saved` may be NULL. */
int gpu_file_refuse(const CudaState *saved, const struct held_file *file, struct error *err);
