/* Keeps a cgroup's processes from opening certain devices. They may open all others. */
#pragma once

#include "executor/node/devices_list.h"

/* `cgroup` is a folder of the v1 devices controller, or else of the v2 tree. The fence, around an
 * array of struct device_number, lasts as long as that folder. */
int fence_cgroup(const char *cgroup, bool is_v1, const GArray *forbidden, struct error *err);
