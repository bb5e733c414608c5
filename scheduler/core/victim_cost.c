#include "scheduler/core/victim_cost.h"

#include <string.h>

#include "scheduler/core/gres.h"
#include "scheduler/core/job.h"
#include "scheduler/core/orders.h"

enum {
    /* Any victim is disturbed and may fail to resume. This is as much as dumping 60 GB, so among
     * ordinary guests the fewest go; and it is far less than an hour of lost work. */
    VICTIM_COST = 60 * 1000,
    /* The owner may have to wait for the dump, which runs at about a gigabyte a second. */
    DUMP_COST_PER_MIB = 1,
    /* Nodes do not report what a GPU holds, so each is taken for a large one that is full. */
    MIB_PER_GPU = 32 * 1024,
    /* Work on a GPU is worth that of the CPUs that it is usually sold with. */
    CPUS_PER_GPU = 16,
    /* A guest that has just resumed has had nothing yet for its last dump and restore. */
    JUST_RESUMED_MS = 60 * 1000,
    JUST_RESUMED_COST = 10 * VICTIM_COST,
    /* Times the square of a job's displacements. A small guest then takes about four turns before
     * one of a terabyte takes its first, and its lead shrinks from there. Doubling would soon have
     * others lose days of work to spare it one more checkpoint. */
    TURN_COST = VICTIM_COST,
    MOST_TURNS = 1 << 14,
};

/* A person is waiting at its terminal. This is some 35 years of one CPU. */
#define INTERACTIVE_COST (UINT64_C(1) << 40)
#define MOST_COST (UINT64_C(1) << 44)

/* The first share stands for all, since every node of a wide job is priced on its own. */
static uint64_t gpus_of(const JobStatus *status)
{
    const Share *share = status->shares[0];
    uint64_t gpus = 0;
    for (size_t i = 0; i < share->n_gres; i++)
        if (strcmp(share->gres[i]->name, GPU) == 0)
            gpus += share->gres[i]->count;
    return gpus * status->n_shares;
}

static uint64_t work_at_risk(const struct job *job, int64_t now)
{
    uint64_t width = (uint64_t)job->held.cpus + gpus_of(job->status) * CPUS_PER_GPU, work = 0;
    uint64_t elapsed = (uint64_t)MAX(job_elapsed_ms(job->status, now), 0);
    return __builtin_mul_overflow(width, elapsed, &work) ? MOST_COST : MIN(work, MOST_COST);
}

static uint64_t checkpoint_cost(const struct job *job, int64_t now)
{
    const JobStatus *status = job->status;
    uint64_t mib = (uint64_t)job->held.memory_mib + gpus_of(status) * MIB_PER_GPU;
    bool just_resumed =
        status->attempt_start > status->start_time && now - status->attempt_start < JUST_RESUMED_MS;
    return mib * DUMP_COST_PER_MIB + (just_resumed ? JUST_RESUMED_COST : 0);
}

/* What depends on the way in which it goes. */
static uint64_t harm_to(const struct job *job, int64_t now)
{
    if (job->submission->record->request->interactive)
        return INTERACTIVE_COST;
    /* One that is frozen has failed to be dumped. */
    if (job->status->state != JOB_STATE__FROZEN && job_gets_checkpoint(job))
        return checkpoint_cost(job, now);
    return job_gets_suspended(job) ? 0 : work_at_risk(job, now);
}

uint64_t victim_cost(const struct job *job, int64_t now)
{
    /* It is on its way out, and is only hurried. */
    if (job->status->state == JOB_STATE__COMPLETING)
        return 1;
    uint64_t turns = MIN(job->status->displacements, MOST_TURNS);
    /* The CPUs break ties, in favour of leaving the least idle. */
    uint64_t cost =
        VICTIM_COST + harm_to(job, now) + turns * turns * TURN_COST + (uint64_t)job->held.cpus;
    return MIN(cost, MOST_COST);
}
