/* What the parts of the preload library share. */
#pragma once

#include <sys/uio.h>

#include "../image/disk_queue.h"
#include "../image/page_ledger.h"

/* Marks a function that CRIU calls in place of libc's. */
#define INTERPOSED __attribute__((visibility("default")))

extern struct page_ledger *preload_ledger; /* NULL in the programs that CRIU runs. */

/* Hears of each file that CRIU opens. */
void pages_notice_open(int fd, const char *name, int flags);

/* Returns true, and a descriptor or -1 in *fd, if it has opened something in the file's place. */
bool premap_stand_in(int dir_fd, const char *name, int *fd);

/* Reads from a file straight into untouched memory, and gives the block_sum() of what came. After a
 * failure, a plain read may still succeed, or will tell the cause. */
bool fill_memory(int fd, const struct iovec *parts, int count, uint64_t offset, uint64_t *checksum);

/* Returns 0 for a success. All who run it share one errno, so it must not rely on that, nor call
 * anything of libc's that keeps state. */
typedef int crew_work(void *context);

/* Runs the work here, and at the same time in as many helpers as can be had, which may be none.
 * Returns whether all succeeded. No trace of them is left in the process. */
bool crew_run(crew_work *work, void *context, size_t wanted_helpers);
