#pragma once

/* Tells the preload library which descriptor is open on the job's cgroup.freeze. */
#define FREEZER_FD_VARIABLE "SUBLET_FREEZER_FD"
