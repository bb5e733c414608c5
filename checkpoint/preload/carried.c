/* Preloaded into CRIU, to tell it that the files of carried_files.h have no name. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "carried.h"
#include "pages.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
INTERPOSED int fstat64(int fd, struct stat64 *status)
{
    static int (*next)(int, struct stat64 *);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "fstat64");
    int result = next(fd, status);
    const char *carried = getenv(CARRIED_FILES_VARIABLE);
    if (result < 0 || !carried)
        return result;
    char file[48];
    snprintf(file, sizeof file, CARRIED_FILE_FORMAT, (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    if (strstr(carried, file))
        status->st_nlink = 0;
    return 0;
}
