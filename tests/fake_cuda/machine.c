#include "machine.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *machine_path(const char *format, ...)
{
    static _Thread_local char path[PATH_MAX];
    static const char anchor;
    Dl_info library;
    dladdr(&anchor, &library);
    int length = (int)(basename(library.dli_fname) - library.dli_fname);
    snprintf(path, sizeof path, "%.*s", length, library.dli_fname);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + length, sizeof path - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

int machine_gpu_count(void)
{
    int count = 0;
    while (access(machine_path("model%d", count), F_OK) == 0)
        count++;
    return count;
}

void machine_model(int gpu, char *text, unsigned size)
{
    int fd = open(machine_path("model%d", gpu), O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    close(fd);
}

bool machine_allows(int gpu)
{
    int fd = open(machine_path("nvidia%d", gpu), O_RDWR | O_CLOEXEC);
    return fd < 0 ? errno != EPERM : close(fd) == 0;
}
