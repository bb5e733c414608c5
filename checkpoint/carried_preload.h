#pragma once

/* The files that carried_preload.c shows as deleted, each as a device and an inode in this form. */
#define CARRIED_FILES_VARIABLE "SUBLET_CARRIED_FILES"
#define CARRIED_FILE_FORMAT "(%ju %ju)"
