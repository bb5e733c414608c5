/* Takes over CRIU's writing and reading of pages-N.img, which hold the job's memory. CRIU would go
 * through the page cache, at a fraction of the disk's speed. The files stay as CRIU makes them, and
 * each byte is summed on its one way between the job and the disk. */
#undef _FORTIFY_SOURCE /* It would define these functions inline. */

#include "pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../image/block_sum.h"
#include "../image/disk_stream.h"

enum {
    /* Shorter reads gain more from the kernel's reading ahead than they lose to the page cache. */
    DIRECT_READ_BYTES = 1 << 20,
    CACHE_TRAIL_BYTES = 8 << 20
};

struct page_ledger *preload_ledger;

/* Each of CRIU's processes works on one such file at a time. */
static struct page_file {
    struct page_row *row; /* NULL if none is open. */
    int fd;
    bool writes;
    uint64_t dropped; /* The page cache has been rid of what comes before. */
} file;

static struct disk_stream *output;

/* The processes that CRIU forks close its descriptors, but keep its mappings until they are the
 * job's. */
__attribute__((constructor)) static void map_ledger(void)
{
    const char *number = getenv(PAGE_LEDGER_FD_VARIABLE);
    if (!number)
        return;
    int fd = (int)strtol(number, NULL, 10);
    void *ledger = mmap(NULL, sizeof *preload_ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    preload_ledger = ledger == MAP_FAILED ? NULL : ledger;
    close(fd);
    unsetenv(PAGE_LEDGER_FD_VARIABLE);
}

void pages_notice_open(int fd, const char *name, int flags)
{
    struct page_row *row = file.row ? NULL : page_ledger_row(preload_ledger, name);
    bool writes = flags & O_CREAT;
    if (row && writes && preload_ledger->is_large_dump && !output &&
        (output = disk_stream_new()) != NULL)
        disk_stream_expect_large(output);
    if (!row || !(writes ? output != NULL : row->is_deferred))
        return;
    file = (struct page_file){ .row = row, .fd = fd, .writes = writes };
    if (writes)
        disk_stream_begin_writing(output, fd);
    else
        posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
}

static bool is_taken_over(int fd, bool writes)
{
    return file.row && file.fd == fd && file.writes == writes;
}

static ssize_t conclude(int result, size_t size)
{
    if (result == 0)
        return (ssize_t)size;
    file.row->failure = -result;
    errno = -result;
    return -1;
}

static int read_pipe(void *context, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(*(int *)context, (char *)data + done, size - done));
        if (count <= 0)
            return count < 0 ? -errno : -EPIPE;
        done += (size_t)count;
    }
    file.row->checksum += block_sum(data, size, file.row->bytes);
    file.row->bytes += size;
    return 0;
}

/* CRIU reads page by page where a process may share memory with its parent. */
static int read_through_cache(const struct iovec *parts, int count, uint64_t offset,
                              uint64_t *checksum)
{
    if (offset > file.dropped + CACHE_TRAIL_BYTES) {
        posix_fadvise(file.fd, 0, (off_t)offset, POSIX_FADV_DONTNEED);
        file.dropped = offset;
    }
    for (int i = 0; i < count; offset += parts[i++].iov_len) {
        struct disk_request request = { file.fd, false, offset, parts[i].iov_base,
                                        parts[i].iov_len };
        int result = disk_request_run(&request);
        if (result < 0)
            return result;
        *checksum += block_sum(parts[i].iov_base, parts[i].iov_len, offset);
    }
    return 0;
}

static ssize_t read_pages(const struct iovec *parts, int count, uint64_t offset)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    uint64_t checksum = 0;
    bool is_filled =
        size >= DIRECT_READ_BYTES && fill_memory(file.fd, parts, count, offset, &checksum);
    int result = is_filled ? 0 : read_through_cache(parts, count, offset, &checksum);
    file.row->checksum += checksum;
    file.row->bytes += size;
    return conclude(result, size);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.

/* CRIU always asks for whole pages, which are in the pipe already. */
INTERPOSED ssize_t splice(int from_fd, off64_t *from_offset, int to_fd, off64_t *to_offset,
                          size_t size, unsigned flags)
{
    if (!is_taken_over(to_fd, true))
        return syscall(SYS_splice, from_fd, from_offset, to_fd, to_offset, size, flags);
    return conclude(disk_stream_write(output, size, read_pipe, &from_fd), size);
}

INTERPOSED ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
    if (!is_taken_over(fd, false))
        return pread(fd, data, size, offset);
    return read_pages(&(struct iovec){ data, size }, 1, (uint64_t)offset);
}

INTERPOSED ssize_t preadv64(int fd, const struct iovec *parts, int count, off64_t offset)
{
    if (!is_taken_over(fd, false))
        return preadv(fd, parts, count, offset);
    return read_pages(parts, count, (uint64_t)offset);
}

INTERPOSED int close(int fd)
{
    if (file.row && file.fd == fd) {
        if (file.writes)
            conclude(disk_stream_end_writing(output), 0);
        file.row = NULL;
    }
    return (int)syscall(SYS_close, fd);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
