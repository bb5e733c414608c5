/* GPUs and other countable resources, as Slurm's commands spell them. The caller frees each text.
 */
#pragma once

#include "common/wire/client.pb-c.h"

/* "gpu:a100:2,nic:4", or NULL for none. */
char *gres_list_text(GresShare *const *entries, size_t count);

/* "gres/gpu:a100:2": what a request counts by node, by job or by task. NULL for none. */
char *gres_request_text(const JobRequest *request, GresRequest__Per per);

/* What one of the job's requests comes to in all. */
uint64_t gres_requested_count(const JobInfo *job, const GresRequest *want);

struct gres_sum {
    char *key; /* "gpu" or "gpu:a100" */
    uint64_t count;
};

/* Sums by name, and by name and type. It starts as zeros. */
struct gres_sums {
    struct gres_sum *items;
    size_t count;
};

void gres_sums_add(struct gres_sums *sums, GresShare *const *entries, size_t count);
void gres_sums_clear(struct gres_sums *sums);

struct gres_sums gres_requested(const JobInfo *job);
struct gres_sums gres_allocated(const JobInfo *job);

/* The next three give the part of a TRES list, each item after a comma, and so "" for none:
 * ",gres/gpu=2,gres/gpu:a100=2". The accounts put each type before the sum of its name. */
enum tres_order {
    TRES_AS_QUEUED,
    TRES_AS_ACCOUNTED,
};

char *gres_sums_text(struct gres_sums *sums, enum tres_order order);
char *gres_requested_text(const JobInfo *job, enum tres_order order);
char *gres_allocated_text(const JobInfo *job, enum tres_order order);
