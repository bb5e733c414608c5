/* Filling a restored process's memory. Each member of a crew takes a piece, allocates it, has the
 * disk deliver into it, and sums it, so the disk and the CPUs are all kept busy. */
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../image/block_sum.h"
#include "pages.h"

enum {
    MOST_PARTS = 256,
    HUGE_PAGE_BYTES = 2 << 20,
    /* About what its small pages would cost. It takes longer where memory must be compacted first,
     * or where a hypervisor has taken back the free huge pages. */
    HUGE_PAGE_WORTH_NS = 700 * 1000,
    LONGEST_ABSTENTION = 64 /* In pieces. */
};

struct fill {
    int fd;
    const struct iovec *parts;
    uint64_t offset;
    size_t size;
    size_t lead; /* Pieces count from so far before the start, to meet the edges of huge pages. */
    _Atomic size_t next_piece;
    _Atomic uint64_t checksum;
};

/* After huge pages have disappointed, so many pieces do without; twice as many the next time. */
static _Atomic int abstention, last_abstention;

static int64_t cpu_time_ns(void)
{
    struct timespec time = { 0 };
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Unlike MADV_HUGEPAGE, MADV_COLLAPSE leaves no mark on the mapping. It is asked only for pages
 * that will be full, so the job holds no more memory than it had. It wants a small page to start
 * from. */
static void try_huge_pages(struct iovec part)
{
    size_t skipped = -(uintptr_t)part.iov_base % HUGE_PAGE_BYTES;
    size_t count = part.iov_len > skipped ? (part.iov_len - skipped) / HUGE_PAGE_BYTES : 0;
    if (count == 0 || abstention-- > 0)
        return;
    volatile char *start = (char *)part.iov_base + skipped;
    abstention = last_abstention; /* The others need not wait to be disappointed too. */
    for (size_t i = 0; i < count; i++)
        start[i * HUGE_PAGE_BYTES] = 0;
    int64_t began = cpu_time_ns();
    bool was_worth_it = syscall(SYS_madvise, start, count * HUGE_PAGE_BYTES, MADV_COLLAPSE) == 0 &&
                        cpu_time_ns() - began < (int64_t)count * HUGE_PAGE_WORTH_NS;
    last_abstention = was_worth_it ? 0 : MIN(2 * last_abstention + 4, LONGEST_ABSTENTION);
    abstention = last_abstention;
}

/* The bytes from `from` to `to` of the whole, as far as one request can hold them. */
static size_t cut_parts(const struct fill *fill, size_t from, size_t to, struct iovec *parts,
                        int *count)
{
    const struct iovec *part = fill->parts;
    size_t skipped = from, size = 0;
    for (; skipped >= part->iov_len; part++)
        skipped -= part->iov_len;
    for (*count = 0; *count < MOST_PARTS && size < to - from; part++, skipped = 0) {
        size_t length = MIN(part->iov_len - skipped, to - from - size);
        parts[(*count)++] = (struct iovec){ (char *)part->iov_base + skipped, length };
        size += length;
    }
    return size;
}

static bool fill_piece(struct fill *fill, size_t from, size_t to)
{
    while (from < to) {
        struct iovec parts[MOST_PARTS];
        int count = 0;
        size_t size = cut_parts(fill, from, to, parts, &count);
        for (int i = 0; i < count; i++)
            try_huge_pages(parts[i]);
        if (syscall(SYS_preadv, fill->fd, parts, count, fill->offset + from, 0L) != (long)size)
            return false;
        for (int i = 0; i < count; from += parts[i++].iov_len)
            fill->checksum += block_sum(parts[i].iov_base, parts[i].iov_len, fill->offset + from);
    }
    return true;
}

static int fill_pieces(void *context)
{
    struct fill *fill = context;
    size_t end = fill->lead + fill->size;
    for (size_t start; (start = fill->next_piece++ * DISK_REQUEST_BYTES) < end;)
        if (!fill_piece(fill, MAX(start, fill->lead) - fill->lead,
                        MIN(start + DISK_REQUEST_BYTES, end) - fill->lead))
            return 1;
    return 0;
}

bool fill_memory(int fd, const struct iovec *parts, int count, uint64_t offset, uint64_t *checksum)
{
    struct fill fill = { .fd = fd, .parts = parts, .offset = offset };
    size_t longest = 0;
    for (int i = 0; i < count; fill.size += parts[i++].iov_len)
        if (parts[i].iov_len > longest) {
            longest = parts[i].iov_len;
            fill.lead = ((uintptr_t)parts[i].iov_base - fill.size) % HUGE_PAGE_BYTES;
        }
    disk_set_direct(fd, true);
    bool is_filled = crew_run(fill_pieces, &fill, fill.size / DISK_REQUEST_BYTES / 2);
    disk_set_direct(fd, false);
    if (is_filled)
        *checksum = fill.checksum;
    return is_filled;
}
