/* The contents of a job's private folders, as tar archives in its image. The caller has the rights
 * of the job's user. Lists of folders end with NULL, and are the same for all calls. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* The bytes of their files, but for folders that lie in memory, and so count as that. */
uint64_t private_folders_disk_size(const char *const *folders);

int private_folders_pack(const char *const *folders, int image_fd, struct error *err);
int private_folders_unpack(const char *const *folders, int image_fd, struct error *err);
