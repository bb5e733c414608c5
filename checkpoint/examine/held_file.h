/* What a frozen process has open, has mapped or works in, as /proc shows it. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#include "common/error.h"

enum hold {
    HOLD_DESCRIPTOR,
    HOLD_MAPPING,
    HOLD_WORKING_FOLDER
};

struct held_file {
    int pid;
    enum hold hold;
    int fd;              /* For a descriptor, or else -1. */
    const char *info;    /* The descriptor's fdinfo, or else "". */
    int flags;           /* As for open(). */
    const char *link;    /* In /proc. It leads to the file whatever has become of its name. */
    char path[PATH_MAX]; /* What the link reads, such as "/etc/passwd" or "pipe:[7]". */
    struct statx status;
    uint32_t file_system; /* Its magic number. */
};

typedef int held_file_visitor(void *context, const struct held_file *file, struct error *err);

/* Stops at the first failure. A file is borrowed for the call, and may come more than once. */
int held_files_visit(int pid, held_file_visitor *visit, void *context, struct error *err);

/* Returns a descriptor of the caller's own for one of another process. */
int descriptor_borrow(int pid, int fd, struct error *err);

/* The number that follows the label in the text, or 0. A leading 0 makes it octal. */
int64_t number_after(const char *text, const char *label);
