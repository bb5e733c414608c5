#pragma once

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether a link in /proc leads to a file of NVIDIA's drivers, such as /dev/nvidia0, /dev/nvidiactl
 * or /dev/nvidia-uvm. Not all of them have fixed numbers. */
static inline bool leads_to_gpu_device(const char *link)
{
    char path[PATH_MAX] = "";
    struct stat status;
    const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    return name && strncmp(name, "/nvidia", strlen("/nvidia")) == 0 && stat(link, &status) == 0 &&
           S_ISCHR(status.st_mode);
}
