/* Allocation that aborts when memory runs out, and variables that clean up after themselves.
 * Initialise such a variable where it is declared, and never goto past it. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/error.h"

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define cleanup_with(function) __attribute__((cleanup(function)))
#define autofree cleanup_with(cleanup_pointer)
#define autoclose cleanup_with(cleanup_fd)
#define autofclose cleanup_with(cleanup_stream)

/* Hands on what an autofree variable owns. */
#define take_pointer(variable)                                                                     \
    ({                                                                                             \
        __typeof__(*(variable)) taken_ = *(variable);                                              \
        *(variable) = NULL;                                                                        \
        taken_;                                                                                    \
    })

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* A stream that builds a string, as open_memstream() does. */
FILE *xmemstream(char **text, size_t *length) __attribute__((returns_nonnull));

static inline void cleanup_pointer(void *variable)
{
    free(*(void **)variable);
}

/* Also for closing early: it leaves -1 behind, and errno as it was. */
static inline void cleanup_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline void cleanup_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
