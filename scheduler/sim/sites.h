/* The sites on which a trace is replayed. */
#pragma once

#include "partitions/site.h"

enum {
    MAX_POOL_CPUS = 1 << 20
};

/* What guests may do with the nodes that have owners. */
enum sharing {
    SHARING_NONE,
    SHARING_REQUEUE,
    SHARING_CHECKPOINT,
    SHARING_COUNT,
};

const char *sharing_name(enum sharing sharing);

/* One node with all the CPUs, which serves jobs in order of arrival. The caller frees it. */
int site_as_pool(uint32_t cpus, bool backfills, struct site **out, struct error *err);

/* Checks that guests have a partition to go to, and opens it to every group. */
int site_admit_guests(struct site *site, struct error *err);

bool site_has_owners(const struct site *site);

/* The guests' partition as it was. */
struct unshared {
    struct partition *guests;
    struct partition before;
};

/* Has the guests' partition share in this way, until site_unshare(). */
struct unshared site_share(struct site *site, enum sharing sharing);
void site_unshare(struct unshared *unshared);

static inline void cleanup_site(struct site **site)
{
    site_free(*site);
}
