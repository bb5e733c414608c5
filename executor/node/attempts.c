#include "executor/node/attempts.h"

#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/node/attempt.h"
#include "executor/node/devices.h"
#include "executor/node/handover.h"
#include "executor/node/uplink.h"

struct attempts {
    struct node *node;
    struct handover *handover;
    GPtrArray *all; /* In the order of their launches. A node has few. */
};

static struct attempt *find(const struct attempts *attempts, uint32_t job, uint32_t number)
{
    for (unsigned i = 0; i < attempts->all->len; i++) {
        struct attempt *attempt = attempts->all->pdata[i];
        if (attempt->id.job == job && attempt->id.attempt == number)
            return attempt;
    }
    return NULL;
}

struct attempts *attempts_new(struct node *node)
{
    struct attempts *attempts = xcalloc(1, sizeof *attempts);
    *attempts = (struct attempts){ .node = node, .all = g_ptr_array_new() };
    attempts->handover = handover_new(node, attempts->all);
    node->attempts = attempts;
    node->devices = devices_new(&NVML_OF_THIS_HOST);
    g_autoptr(GArray) ids = spool_list_attempts(&node->spool);
    for (unsigned i = 0; i < ids->len; i++) {
        struct attempt *attempt = attempt_take_over(node, &g_array_index(ids, AttemptId, i));
        if (attempt)
            g_ptr_array_add(attempts->all, attempt);
    }
    return attempts;
}

void attempts_launch(struct attempts *attempts, Launch *launch)
{
    if (find(attempts, launch->allocation->job->status->id,
             launch->allocation->job->status->attempt)) {
        message_free(launch);
        return;
    }
    g_ptr_array_add(attempts->all, attempt_from_launch(attempts->node, launch));
    event_active(attempts->node->start_waiting, EV_TIMEOUT, 0);
}

void attempts_order(struct attempts *attempts, const Order *order)
{
    struct attempt *attempt = find(attempts, order->id->job, order->id->attempt);
    if (attempt)
        attempt_obey(attempt, order);
}

void attempts_forget(struct attempts *attempts, const AttemptId *id)
{
    struct attempt *attempt = find(attempts, id->job, id->attempt);
    if (attempt && attempt->stage == ENDED) {
        g_ptr_array_remove(attempts->all, attempt);
        attempt_delete(attempt);
    }
}

GPtrArray *attempts_list(const struct attempts *attempts)
{
    GPtrArray *ids = g_ptr_array_new();
    for (unsigned i = 0; i < attempts->all->len; i++)
        g_ptr_array_add(ids, &((struct attempt *)attempts->all->pdata[i])->id);
    return ids;
}

void attempts_report_all(const struct attempts *attempts)
{
    for (unsigned i = 0; i < attempts->all->len; i++) {
        const struct attempt *attempt = attempts->all->pdata[i];
        if (attempt->stage == ENDED)
            uplink_report_ended(attempts->node->uplink, attempt->end);
        else if (attempt->resumes && attempt->has_started)
            uplink_report_started(attempts->node->uplink, &attempt->id);
        if (attempt->finding)
            uplink_report_finding(attempts->node->uplink, &attempt->id, attempt->finding);
    }
}

uint64_t attempts_book_image(const struct attempts *attempts, struct attempt *booker)
{
    int64_t left = (int64_t)attempts->node->image_cap_mib;
    booker->image_mib = 0;
    booker->dumps_at_once = 0;
    for (unsigned i = 0; i < attempts->all->len; i++) {
        const struct attempt *attempt = attempts->all->pdata[i];
        left -= (int64_t)attempt->image_mib;
        booker->dumps_at_once += attempt->stage == KEPT && attempt->saving_since;
    }
    if (!attempts->node->image_cap_mib)
        return 0;
    automessage CgroupPaths *cgroup = cgroups_job_paths(attempts->node->cgroups, &booker->id);
    uint64_t needed = cgroup ? (cgroup_image_size(cgroup) >> 20) + 1 : 0;
    needed = MAX(needed, booker->gpu_needs ? booker->gpu_needs->peak_mib : 0);
    booker->image_mib = (int64_t)needed <= left ? needed : 0;
    return (uint64_t)MAX(left, 1);
}

void attempts_note_dump(const struct attempts *attempts, const struct attempt *attempt)
{
    handover_note_dump(attempts->handover, attempt);
}

uint64_t attempts_memory_beside(const struct attempts *attempts, const struct attempt *attempt)
{
    uint64_t taken = 0;
    for (unsigned i = 0; i < attempts->all->len; i++) {
        const struct attempt *other = attempts->all->pdata[i];
        if (other != attempt && (other->stage == KEPT || other->stage == CLEARING))
            taken += other->is_displaced ? attempt_memory_held(other) : attempt_memory_limit(other);
    }
    return attempts->node->memory_mib - MIN(taken, attempts->node->memory_mib);
}
