#pragma once

/* The files that preload/carried.c shows as deleted, each as a device and an inode in this form. */
#define CARRIED_FILES_VARIABLE "SUBLET_CARRIED_FILES"
#define CARRIED_FILE_FORMAT "(%ju %ju)"
