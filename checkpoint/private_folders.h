/* The contents of a job's private folders, as tar archives in its image. The caller has the rights
 * of the job's user. Lists of folders end with NULL, and are the same for both calls. */
#pragma once

#include "common/error.h"

int private_folders_pack(const char *const *folders, int image_fd, struct error *err);
int private_folders_unpack(const char *const *folders, int image_fd, struct error *err);
