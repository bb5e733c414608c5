/* The rows and columns of sshare. */
#pragma once

#include "cli/table.h"
#include "cli/words.h"
#include "common/wire/client.pb-c.h"

/* An empty list passes everything. */
struct share_filter {
    struct words accounts;
    struct words users;
    bool only_users; /* No rows for accounts. */
};

struct share_row {
    const FairShare *share;
    double all_cpu_seconds; /* Of the whole tree. */
    size_t indent;          /* One more than its parent's, if that is shown. */
};

extern const struct field sshare_fields[]; /* Of a struct share_row. */

/* The tree is as ListShares gives it. `rows` has room for all of it. Returns how many pass. */
size_t share_rows_select(FairShare *const *tree, size_t count, const struct share_filter *filter,
                         struct share_row *rows);
