#include "executor/node/handover.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/units.h"

enum {
    TICK_MS = 50, /* Guests that were not frozen may still grow. */
    /* Below what is free: for CRIU, and for what a job takes before it has been paused. */
    HEADROOM_MIB = 128,
    HEADROOM_MIB_PER_CPU = 8,
    LEAST_CEILING_MIB = 64,
    LEAST_TELLING_IMAGE_MIB = 64, /* Smaller dumps say nothing of the disk. */
};

struct handover {
    struct node *node;
    const GPtrArray *attempts;
    struct event *tick;
    int64_t looked_at;
    uint64_t dump_mib_per_s; /* The best seen, or 0. Too low a guess would throw work away. */
};

static bool holds_memory(const struct attempt *attempt)
{
    return attempt->stage == KEPT || attempt->stage == CLEARING;
}

static bool wants_memory(const struct attempt *attempt)
{
    return attempt->stage == WAITING ||
           (attempt->stage == KEPT && attempt->ceiling_mib && !attempt->is_displaced);
}

static bool is_leaving(const struct attempt *attempt)
{
    return attempt->stage == KEPT && attempt->is_displaced && !attempt->stays_frozen;
}

/* Whether memory is held that the scheduler takes to be free: by displaced jobs, or for GPUs. */
static bool has_unbooked_memory(const struct handover *handover)
{
    for (unsigned i = 0; i < handover->attempts->len; i++) {
        const struct attempt *attempt = handover->attempts->pdata[i];
        if (holds_memory(attempt) && (attempt->is_displaced || attempt->gpu_mib))
            return true;
    }
    return false;
}

/* What there is for those that want memory. Displaced jobs count by their limits if that leaves
 * enough, which spares an owner the wait for their cgroups to be read. */
static int64_t memory_left(const struct handover *handover)
{
    int64_t left = (int64_t)handover->node->memory_mib, wanted = 0, displaced = 0;
    for (unsigned i = 0; i < handover->attempts->len; i++) {
        const struct attempt *attempt = handover->attempts->pdata[i];
        if (wants_memory(attempt))
            wanted += (int64_t)attempt_memory_limit(attempt);
        else if (holds_memory(attempt) && attempt->is_displaced)
            displaced += (int64_t)attempt_memory_limit(attempt);
        else if (holds_memory(attempt))
            left -= (int64_t)attempt_memory_limit(attempt);
    }
    if (wanted == 0 || !has_unbooked_memory(handover) || left - displaced >= wanted)
        return wanted;
    for (unsigned i = 0; i < handover->attempts->len; i++) {
        const struct attempt *attempt = handover->attempts->pdata[i];
        if (holds_memory(attempt) && attempt->is_displaced)
            left -= (int64_t)attempt_memory_held(attempt);
    }
    return left;
}

/* Gives it what it can have of that much. Returns whether it is blocked. */
static bool serve(const struct node *node, struct attempt *attempt, int64_t left)
{
    int64_t below = left - HEADROOM_MIB - (int64_t)node->cpu_count * HEADROOM_MIB_PER_CPU;
    uint64_t ceiling = left >= (int64_t)attempt_memory_limit(attempt) ? 0 : (uint64_t)MAX(below, 1);
    if (attempt->stage == KEPT) {
        if (ceiling != attempt->ceiling_mib)
            attempt_set_ceiling(attempt, ceiling);
        return ceiling && attempt->is_paused;
    }
    bool can_bear =
        ceiling >= LEAST_CEILING_MIB && !attempt->resumes && cgroups_limit_memory(node->cgroups);
    if ((ceiling && !can_bear) || attempt_awaits_devices(attempt))
        return true;
    attempt->ceiling_mib = ceiling;
    attempt_start(attempt);
    return false;
}

/* Dumps share the disk, so the largest ends last. One is given up at a time, as that may do. */
static void give_up_slowest(const struct handover *handover, int64_t now, int64_t allowed_ms)
{
    struct attempt *largest = NULL;
    uint64_t largest_mib = 0, total_mib = 0;
    for (unsigned i = 0; handover->dump_mib_per_s && i < handover->attempts->len; i++) {
        struct attempt *attempt = handover->attempts->pdata[i];
        if (attempt->is_hurried && holds_memory(attempt))
            return;
        uint64_t mib = is_leaving(attempt) && attempt->saving_since && attempt->has_started
                           ? attempt_memory_held(attempt)
                           : 0;
        total_mib += mib;
        if (mib > largest_mib) {
            largest = attempt;
            largest_mib = mib;
        }
    }
    if (!largest ||
        (int64_t)(total_mib * 1000 / handover->dump_mib_per_s) - (now - largest->saving_since) <=
            allowed_ms)
        return;
    autofree char *why = xasprintf("the owner needed its memory, and at %" PRIu64
                                   " MiB/s its %s could not be saved within ReclaimDeadline",
                                   handover->dump_mib_per_s, format_size(largest_mib).text);
    attempt_hurry(largest, why, true);
}

static void hurry_all(const struct handover *handover)
{
    for (unsigned i = 0; i < handover->attempts->len; i++)
        if (is_leaving(handover->attempts->pdata[i]))
            attempt_hurry(handover->attempts->pdata[i],
                          "the owner needed its place, and could wait no longer", false);
}

/* Those that want memory, in the order in which they get it. The caller unrefs the array. */
static GPtrArray *line_up(const struct handover *handover)
{
    GPtrArray *line = g_ptr_array_new();
    int impatient = 0;
    for (unsigned i = 0; i < handover->attempts->len; i++) {
        struct attempt *attempt = handover->attempts->pdata[i];
        if (wants_memory(attempt))
            g_ptr_array_insert(line, attempt->is_patient ? -1 : impatient++, attempt);
        else
            attempt->is_blocked = false;
    }
    return line;
}

static void look(evutil_socket_t fd, short events, void *argument)
{
    struct handover *handover = argument;
    if (!handover->node->memory_mib && has_unbooked_memory(handover))
        return; /* It is called again after the Welcome, and when they have gone. */
    int64_t now = steady_clock_ms(), longest_ms = -1;
    int64_t left = memory_left(handover);
    bool is_settled = true;
    g_autoptr(GPtrArray) line = line_up(handover);
    for (unsigned i = 0; i < line->len; i++) {
        struct attempt *attempt = line->pdata[i];
        attempt->blocked_ms += attempt->is_blocked ? now - handover->looked_at : 0;
        attempt->is_blocked = serve(handover->node, attempt, left);
        left -= (int64_t)attempt_memory_limit(attempt);
        is_settled &= !wants_memory(attempt);
        if (attempt->is_blocked && !attempt->is_patient)
            longest_ms = MAX(longest_ms, attempt->blocked_ms);
    }
    handover->looked_at = now;
    if (longest_ms >= handover->node->reclaim_deadline_ms)
        hurry_all(handover);
    else if (longest_ms >= 0)
        give_up_slowest(handover, now, handover->node->reclaim_deadline_ms - longest_ms);
    struct timeval delay = timeval_from_ms(TICK_MS);
    if (!is_settled)
        evtimer_add(handover->tick, &delay);
}

struct handover *handover_new(struct node *node, const GPtrArray *attempts)
{
    struct handover *handover = xcalloc(1, sizeof *handover);
    *handover = (struct handover){ .node = node,
                                   .attempts = attempts,
                                   .tick = evtimer_new(node->loop, look, handover) };
    node->start_waiting = event_new(node->loop, -1, 0, look, handover);
    return handover;
}

void handover_note_dump(struct handover *handover, const struct attempt *attempt)
{
    if (attempt->image_mib < LEAST_TELLING_IMAGE_MIB || attempt->end->dump_ms <= 0)
        return;
    uint64_t speed =
        attempt->image_mib * attempt->dumps_at_once * 1000 / (uint64_t)attempt->end->dump_ms;
    handover->dump_mib_per_s = MAX(handover->dump_mib_per_s, speed);
}
