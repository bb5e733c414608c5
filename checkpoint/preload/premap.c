/* CRIU reads most of a process's memory at the very end, from code that has left libc behind. But
 * if the image is an increment on a parent image, it maps the memory beforehand ("premaps") and
 * reads it by way of libc. So for the processes that the ledger names, CRIU is shown a parent image
 * that holds no pages. */
#undef _FORTIFY_SOURCE /* It would define these functions inline. */

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pages.h"

#define PARENT_LINK "parent"

enum {
    MAGIC_BYTES = 8,
    VAST_BYTES = 256 << 20
};

/* CRIU opens a process's pagemap, the parent folder, and the pagemap there, in that order. */
static enum {
    IDLE,
    PAGEMAP_OPENED,
    PARENT_OPENED
} stage;
static bool premaps;

static bool is_premapped(unsigned long pid)
{
    for (unsigned i = 0; preload_ledger && i < preload_ledger->length; i++)
        if ((unsigned long)preload_ledger->rows[i].premapped_pid == pid)
            return true;
    return false;
}

/* The real one's magic numbers, and a head that names pages-0.img, which no image has. */
static int make_empty_pagemap(int dir_fd, const char *name)
{
    struct {
        char magic[MAGIC_BYTES];
        uint32_t head_size;
        uint8_t head[2];
    } __attribute__((packed)) pagemap = { .head_size = 2, .head = { 1 << 3, 0 } };
    int real_fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
    bool has_magic = read(real_fd, pagemap.magic, MAGIC_BYTES) == MAGIC_BYTES;
    close(real_fd);
    int fd = has_magic ? memfd_create("pagemap", 0) : -1;
    if (fd < 0 || pwrite(fd, &pagemap, sizeof pagemap, 0) == sizeof pagemap)
        return fd;
    close(fd);
    return -1;
}

bool premap_stand_in(int dir_fd, const char *name, int *fd)
{
    if (stage == PAGEMAP_OPENED && strcmp(name, PARENT_LINK) == 0) {
        stage = PARENT_OPENED;
        *fd = dup(dir_fd);
        return true;
    }
    if (premaps && strcmp(name, "pages-0.img") == 0) {
        *fd = open("/dev/null", O_RDONLY);
        return true;
    }
    unsigned long pid = criu_file_number(name, "pagemap-");
    if (pid && stage == PARENT_OPENED) {
        stage = IDLE;
        *fd = make_empty_pagemap(dir_fd, name);
        return true;
    }
    if (pid)
        premaps = is_premapped(pid);
    stage = pid && premaps ? PAGEMAP_OPENED : IDLE;
    return false;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.

INTERPOSED int fstatat64(int dir_fd, const char *name, struct stat64 *status, int flags)
{
    _Static_assert(sizeof(struct stat) == sizeof(struct stat64), "only for 64-bit machines");
    bool is_parent = stage == PAGEMAP_OPENED && strcmp(name, PARENT_LINK) == 0;
    return fstatat(dir_fd, is_parent ? "." : name, (struct stat *)status, flags);
}

/* CRIU premaps everything writable, even address space that a runtime has only reserved, and for
 * which the kernel might then refuse to promise memory. */
INTERPOSED void *mmap64(void *address, size_t size, int protection, int flags, int fd,
                        off64_t offset)
{
    if (premaps && protection == PROT_WRITE && size >= VAST_BYTES)
        flags |= MAP_NORESERVE;
    void *mapping = mmap(address, size, protection, flags, fd, offset);
    if (premaps && mapping == MAP_FAILED && errno == ENOMEM)
        return mmap(address, size, protection, flags | MAP_NORESERVE, fd, offset);
    return mapping;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
