/* The caller's side of the preload library's work on a job's memory. */
#pragma once

#include "checkpoint/image/page_ledger.h"
#include "checkpoint/manifest.pb-c.h"
#include "common/error.h"

/* Makes a ledger that the next CRIU will share, and that lasts as long as this process. Comes after
 * criu_take_rights(). Returns NULL on failure. */
struct page_ledger *pages_open_ledger(struct error *err);

/* The errno of a read or write that the library failed at, or 0. */
int pages_failure(const struct page_ledger *ledger);

/* Marks the files that are large enough to be better verified as CRIU reads them. */
void pages_defer_large(struct page_ledger *ledger, const Manifest *manifest);

/* Marks the processes whose deferred memory is to be read by the library. It goes by CRIU's files,
 * which must have been verified. */
void pages_choose_premapped(struct page_ledger *ledger, int image_fd, const Manifest *manifest);
