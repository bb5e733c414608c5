#include "scheduler/core/tenancy.h"

#include "scheduler/core/alarms.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/job.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/victims.h"
#include "scheduler/core/view.h"

struct room job_room_of(const struct job *job, const Share *share, const struct node *node)
{
    struct room room = share->has_ended ? (struct room){ 0 } : share_size(share, node);
    if (job->status->state == JOB_STATE__FROZEN)
        room.cpus = 0;
    return room;
}

uint32_t job_share_on(const struct job *job, const struct node *node)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(node->attempts, job));
}

void job_touch_nodes(struct core *core, const struct job *job)
{
    for (size_t i = 0; i < job->status->n_shares; i++) {
        struct node *node = node_named(core, job->status->shares[i]->node);
        if (node)
            node_touch(core, node);
    }
}

static int64_t expected_end(const JobStatus *status)
{
    if (status->state == JOB_STATE__COMPLETING || status->state == JOB_STATE__DISPLACED)
        return 0;
    return status->attempt_start +
           (status->state == JOB_STATE__FROZEN ? UNLIMITED_MS : job_time_left_ms(status));
}

/* Where the job is among the node's tenants, or would be. */
static unsigned place_among_tenants(const struct node *node, const struct job *job)
{
    unsigned low = 0;
    for (unsigned high = node->tenants->len; low < high;) {
        unsigned middle = (low + high) / 2;
        const struct tenant *other = &g_array_index(node->tenants, struct tenant, middle);
        if (other->end != job->end ? other->end < job->end : other->job->id < job->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note_tenants(struct core *core, struct node *node)
{
    core->first_ends[node->index] = node->tenants->len ? node_tenant(node, 0).end : NEVER;
    node_touch(core, node);
}

static void move_in(struct core *core, struct node *node, struct job *job, struct room room)
{
    struct tenant tenant = { job, job->end, room };
    g_array_insert_val(node->tenants, place_among_tenants(node, job), tenant);
    node->free = room_subtract(node->free, room);
    note_tenants(core, node);
}

static void move_out(struct core *core, struct node *node, const struct job *job)
{
    unsigned place = place_among_tenants(node, job);
    node->free = room_add(node->free, node_tenant(node, place).room);
    g_array_remove_index(node->tenants, place);
    note_tenants(core, node);
}

static void index_share(struct core *core, struct job *job, uint32_t index, bool present)
{
    const Share *share = job->status->shares[index];
    int step = present ? 1 : -1;
    if (share->has_ended)
        return;
    job->live_parts += step;
    struct node *node = node_named(core, share->node);
    if (!node)
        return;
    if (present)
        g_hash_table_insert(node->attempts, job, GUINT_TO_POINTER(index));
    else
        g_hash_table_remove(node->attempts, job);
    if (job->status->state == JOB_STATE__DISPLACED)
        return;
    struct room room = job_room_of(job, share, node);
    job->held.cpus += step * room.cpus;
    job->held.memory_mib += step * room.memory_mib;
    association_charge(core, job->submission->association,
                       job->queue ? job->queue->qos : core->site->qoses, step * room.cpus);
    if (present)
        move_in(core, node, job, room);
    else
        move_out(core, node, job);
    if (job->status->state == JOB_STATE__FROZEN) {
        node->frozen += step;
        node_disturb(core, node);
    }
}

void job_unindex_share(struct core *core, struct job *job, uint32_t index)
{
    index_share(core, job, index, false);
}

/* A frozen job keeps its CPUs there, or it could not thaw within the limit. */
static struct room totals_of(const struct core *core, const JobStatus *status)
{
    struct room totals = { 0 };
    for (size_t i = 0; i < status->n_shares; i++) {
        const struct node *node = node_named(core, status->shares[i]->node);
        if (node && !status->shares[i]->has_ended)
            quota_count_share(&totals, node, share_size(status->shares[i], node));
    }
    return totals;
}

void job_index_attempt(struct core *core, struct job *job, bool present)
{
    const JobStatus *status = job->status;
    if (present) {
        job->held.cpus = job->held.memory_mib = 0;
        job->end = expected_end(status);
    }
    for (uint32_t i = 0; i < status->n_shares; i++)
        index_share(core, job, i, present);

    /* One that is displaced stays in it, since it comes back frozen if it cannot be dumped. */
    struct node *quota = job->queue ? job->queue->quota : NULL;
    if (quota && present)
        move_in(core, quota, job, totals_of(core, status));
    else if (quota)
        move_out(core, quota, job);

    if (job_awaits_thaw(status) && present)
        g_tree_insert(core->frozen, job, job);
    else if (job_awaits_thaw(status))
        g_tree_remove(core->frozen, job);
    int64_t exempt = present && job->queue ? exempt_until(core, job) : 0;
    job_set_alarm(core, job, exempt > core->now ? exempt : 0);
}
