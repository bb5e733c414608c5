#include "common/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/memory.h"

int fd_read_exactly(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (count <= 0)
            return count < 0 ? -errno : -EPIPE;
        done += (size_t)count;
    }
    return 0;
}

int fd_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

int fd_read_all(int fd, size_t limit, char **data, size_t *size)
{
    autofree char *buffer = NULL;
    size_t used = 0;
    for (size_t capacity = 0;;) {
        if (used == capacity) {
            capacity = capacity ? 2 * capacity : 8192;
            buffer = xreallocarray(buffer, capacity + 1, 1);
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer + used, capacity - used));
        if (count < 0)
            return -errno;
        if (count == 0)
            break;
        used += (size_t)count;
        if (used > limit)
            return -EFBIG;
    }
    buffer[used] = '\0';
    *data = take_pointer(&buffer);
    if (size)
        *size = used;
    return 0;
}

int file_read(int dir_fd, const char *path, size_t limit, char **data, size_t *size,
              struct error *err)
{
    autoclose int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 ? -errno : fd_read_all(fd, limit, data, size);
    if (result == -EFBIG)
        return error_set(err, EFBIG, "%s is longer than the limit of %zu bytes", path, limit);
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", path, strerror(-result));
    return 0;
}

int file_write(int dir_fd, const char *path, mode_t mode, const void *data, size_t size,
               struct error *err)
{
    autoclose int fd =
        openat(dir_fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    if (fd < 0 || fchmod(fd, mode) < 0 || fd_write_all(fd, data, size) < 0)
        return error_from_errno(err, "cannot write %s", path);
    return 0;
}

int file_set(int dir_fd, const char *path, const char *text, struct error *err)
{
    autoclose int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0)
        return error_from_errno(err, "cannot write \"%s\" to %s", text, path);
    return 0;
}

int file_copy(int from_dir_fd, const char *from, int dir_fd, const char *path, mode_t mode,
              struct error *err)
{
    autofree char *data = NULL;
    size_t size = 0;
    if (file_read(from_dir_fd, from, SIZE_MAX, &data, &size, err) < 0)
        return -err->code;
    return file_write(dir_fd, path, mode, data, size, err);
}

int folder_open(int dir_fd, const char *path, struct error *err)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_from_errno(err, "cannot open the folder %s", path) : fd;
}

int folder_make(int dir_fd, const char *path, mode_t mode, struct error *err)
{
    if (mkdirat(dir_fd, path, mode) < 0 ? errno != EEXIST : fchmodat(dir_fd, path, mode, 0) < 0)
        return error_from_errno(err, "cannot make the folder %s", path);
    return folder_open(dir_fd, path, err);
}

bool folder_is_empty(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return false;
    int count = 0;
    while (count <= 2 && readdir(entries))
        count++;
    closedir(entries);
    return count <= 2;
}

void allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}
