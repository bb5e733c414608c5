#include "executor/node/attempts.h"

#include "common/message.h"
#include "executor/node/attempt.h"
#include "executor/node/cgroups.h"
#include "executor/node/devices.h"
#include "executor/node/uplink.h"

/* How long displaced jobs may keep a launch waiting. */
enum {
    RECLAIM_DEADLINE_S = 60
};

struct attempts {
    struct node *node;
    struct event *deadline;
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

/* What jobs may use, and what displaced ones hold: by their limits, or if `exactly`, in fact. */
static uint64_t memory_in_use(const struct attempts *attempts, bool exactly, bool *any_displaced)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < attempts->all->len; i++) {
        const struct attempt *attempt = attempts->all->pdata[i];
        if (attempt->stage != KEPT && attempt->stage != CLEARING)
            continue;
        *any_displaced |= attempt->is_displaced;
        uint64_t held = UINT64_MAX;
        if (exactly && attempt->is_displaced && attempt->has_started)
            held = cgroups_job_memory(attempts->node->cgroups, &attempt->id);
        total += MIN(held, attempt->memory_mib);
    }
    return total;
}

static bool memory_fits(const struct attempts *attempts, uint64_t wanted_mib)
{
    uint64_t limit = attempts->node->memory_mib;
    bool any_displaced = false;
    return memory_in_use(attempts, false, &any_displaced) + wanted_mib <= limit || !any_displaced ||
           memory_in_use(attempts, true, &any_displaced) + wanted_mib <= limit;
}

static void start_waiting(evutil_socket_t fd, short events, void *argument)
{
    const struct attempts *attempts = argument;
    bool any_waits = false;
    for (unsigned i = 0; i < attempts->all->len; i++) {
        struct attempt *attempt = attempts->all->pdata[i];
        if (attempt->stage != WAITING)
            continue;
        bool fits = memory_fits(attempts, attempt->memory_mib);
        if (fits && !attempt_awaits_devices(attempt)) {
            if (!any_waits)
                evtimer_del(attempts->deadline);
            attempt_start(attempt);
            continue;
        }
        any_waits = true;
        if (!fits)
            break; /* Later jobs would take the room that it waits for. */
    }
    if (!any_waits)
        evtimer_del(attempts->deadline);
    else if (!evtimer_pending(attempts->deadline, NULL))
        evtimer_add(attempts->deadline, &(struct timeval){ .tv_sec = RECLAIM_DEADLINE_S });
}

static void on_deadline(evutil_socket_t fd, short events, void *argument)
{
    const struct attempts *attempts = argument;
    for (unsigned i = 0; i < attempts->all->len; i++) {
        struct attempt *attempt = attempts->all->pdata[i];
        Order order = ORDER__INIT;
        order.id = &attempt->id;
        order.kind = ORDER__KIND__HURRY;
        if (attempt->stage == KEPT && attempt->is_displaced)
            attempt_obey(attempt, &order);
    }
}

struct attempts *attempts_new(struct node *node)
{
    struct attempts *attempts = xcalloc(1, sizeof *attempts);
    *attempts = (struct attempts){ node, evtimer_new(node->loop, on_deadline, attempts),
                                   g_ptr_array_new() };
    node->devices = devices_new(&NVML_OF_THIS_HOST);
    node->start_waiting = event_new(node->loop, -1, 0, start_waiting, attempts);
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
    }
}
