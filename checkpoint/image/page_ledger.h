/* Memory that the caller of CRIU shares with the preload library. Row N tells what the library has
 * moved to or from pages-N.img, so that nobody need read that file again for its checksum.
 * A file that it has moved only in part, or not at all, is simply read again. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_LEDGER_FD_VARIABLE "SUBLET_PAGE_LEDGER_FD"

enum {
    PAGE_LEDGER_ROWS = 1 << 16
};

struct page_row {
    /* Set by the caller, for a restore. */
    bool is_deferred;  /* It has not been verified, and is to be summed as it is read. */
    int premapped_pid; /* The process whose memory it is, if CRIU is to premap all of that. */
    /* Set by the library. */
    _Atomic int failure; /* An errno. CRIU itself overlooks some. */
    _Atomic uint64_t bytes, checksum;
};

struct page_ledger {
    bool is_large_dump;       /* Set by the caller. CRIU writes a small one as quickly by itself. */
    _Atomic unsigned length;  /* The later rows are all zeros. */
    _Atomic unsigned helpers; /* How many the library has at work, in all processes. */
    struct page_row rows[PAGE_LEDGER_ROWS];
};

/* The N of a file called PREFIXN.img, or else 0. */
static inline unsigned long criu_file_number(const char *name, const char *prefix)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return 0;
    char *rest = NULL;
    unsigned long number = strtoul(name + strlen(prefix), &rest, 10);
    return strcmp(rest, ".img") == 0 ? number : 0;
}

/* NULL if the file has none, or if the ledger is NULL. */
static inline struct page_row *page_ledger_row(struct page_ledger *ledger, const char *name)
{
    unsigned long number = ledger ? criu_file_number(name, "pages-") : 0;
    if (number == 0 || number >= PAGE_LEDGER_ROWS)
        return NULL;
    unsigned length = ledger->length;
    while (length <= number && !atomic_compare_exchange_weak(&ledger->length, &length, number + 1))
        continue;
    return &ledger->rows[number];
}
