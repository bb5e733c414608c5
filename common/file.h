/* Whole reads and writes on blocking descriptors. Paths are relative to dir_fd, as for openat(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/error.h"

/* These two return 0 or a negative errno; -EPIPE if the data ends early. */
int fd_read_exactly(int fd, void *data, size_t size);
int fd_write_all(int fd, const void *data, size_t size);

/* Reads to the end, or fails with -EFBIG past the limit. The caller frees *data, which has a NUL
 * after its last byte. size may be NULL. */
int fd_read_all(int fd, size_t limit, char **data, size_t *size);
int file_read(int dir_fd, const char *path, size_t limit, char **data, size_t *size,
              struct error *err);

/* Creates the file with exactly this mode, or truncates it. Follows no link; does not sync. */
int file_write(int dir_fd, const char *path, mode_t mode, const void *data, size_t size,
               struct error *err);

/* Writes to a file that exists, such as one of /proc or of a cgroup. */
int file_set(int dir_fd, const char *path, const char *text, struct error *err);

/* Like file_write(), with the contents of another file. */
int file_copy(int from_dir_fd, const char *from, int dir_fd, const char *path, mode_t mode,
              struct error *err);

/* Returns a descriptor. */
int folder_open(int dir_fd, const char *path, struct error *err);

/* Makes the folder with exactly this mode unless it exists, and returns a descriptor. */
int folder_make(int dir_fd, const char *path, mode_t mode, struct error *err);

/* False if it cannot be listed. */
bool folder_is_empty(const char *folder);

/* Lets this process have as many descriptors as its hard limit does. */
void allow_many_files(void);
