/* Orders, on their way to a keeper. What an owner waits for is done here, without the keeper. */
#include <sys/stat.h>

#include "common/clock.h"
#include "common/job_state.h"
#include "common/link.h"
#include "common/log.h"
#include "executor/node/attempt_private.h"
#include "executor/node/attempts.h"
#include "executor/node/cpus.h"
#include "executor/node/gpu_room.h"
#include "executor/node/lodging.h"
#include "executor/node/uplink.h"

/* Frozen guests wait this long for their dumps, so that the owner starts on a quiet node. */
enum {
    OWNER_HEAD_START_MS = 20
};

static bool saves(const Order *order)
{
    return order->kind == ORDER__KIND__CHECKPOINT || order->kind == ORDER__KIND__EXAMINE;
}

void attempt_tell_keeper(struct attempt *attempt, const Order *order)
{
    Order complete = *order;
    struct error refusal;
    if (saves(order) && attempt->devices && gpu_room_make_for_dump(attempt, &refusal) < 0)
        complete.device_refusal = refusal.message;
    else if (saves(order) && attempt->devices)
        MESSAGE_SET(&complete, saves_gpus, true);
    if (saves(order))
        MESSAGE_SET(&complete, mib, attempts_book_image(attempt->node->attempts, attempt));
    ToKeeper message = TO_KEEPER__INIT;
    message.kind_case = TO_KEEPER__KIND_ORDER;
    message.order = &complete;
    if (attempt->keeper)
        link_send(attempt->keeper, &message);
}

/* It gets the CPUs that it had, as far as they are free, so that its tasks stay bound as they were.
 */
static int take_cpus_again(struct attempt *attempt, struct error *err)
{
    const struct node *node = attempt->node;
    autofree char *files = attempt_path(attempt, ATTEMPT_FILES);
    attempt->cpus = lodging_renew_cpus(node, files, err);
    if (!attempt->cpus)
        return -err->code;
    autofree char *cpu_list = cpus_format(attempt->cpus);
    if (cgroups_move_job(node->cgroups, &attempt->id, cpu_list, err) < 0)
        return -err->code;
    return attempt_save_record(attempt, err);
}

/* An executor that took over without knowing would let an owner have memory that the job holds.
 * That owner is waiting, and an empty file is quicker than a new record. */
static void set_displaced(struct attempt *attempt, bool is_displaced)
{
    attempt->is_displaced = is_displaced;
    autofree char *path = attempt_path(attempt, ATTEMPT_DISPLACED);
    if ((is_displaced ? mknod(path, S_IFREG | 0600, 0) : unlink(path)) < 0)
        log_line("job %u: cannot update %s: %m", attempt->id.job, path);
}

static void displace(struct attempt *attempt, const Order *order)
{
    attempt_give_up_cpus(attempt);
    /* Before it has started, and while it is being saved, a CRIU may need it thawed. */
    if (!attempt->has_started || attempt->saving_since || attempt->keeper_is_saving)
        return;
    cgroups_freeze_job(attempt->node->cgroups, &attempt->id);
    if (order->kind != ORDER__KIND__FREEZE) {
        attempt->delayed_order = message_copy(order);
        attempt_wake_after(attempt, OWNER_HEAD_START_MS);
    }
}

static void change_course(struct attempt *attempt, const Order *order)
{
    struct error err;
    if (order->kind == ORDER__KIND__THAW && attempt->is_displaced) {
        if (take_cpus_again(attempt, &err) < 0)
            log_line("job %u: %s", attempt->id.job, err.message);
        set_displaced(attempt, false);
    }
    if (order->kind != ORDER__KIND__STOP && order->kind != ORDER__KIND__THAW &&
        order->departure == DEPARTURE__STAYS && !attempt->is_displaced) {
        displace(attempt, order);
        set_displaced(attempt, true);
    }
    attempt->is_hurried &= attempt->is_displaced;
    attempt->stays_frozen = order->kind == ORDER__KIND__FREEZE;
    attempt->saving_since = saves(order) ? attempt->saving_since ?: steady_clock_ms() : 0;
    attempt->image_mib = saves(order) ? attempt->image_mib : 0;
    gpu_room_review(attempt);
    if (attempt->delayed_order) {
        message_free(attempt->delayed_order);
        attempt->delayed_order = message_copy(order);
    } else {
        attempt_tell_keeper(attempt, order);
    }
}

/* A signal needs processes. A checkpoint that no owner waits for must not call a part off, since
 * the job's other parts may have work to lose; one that resumes is told by it that it may. */
static bool awaits_start(const struct attempt *attempt, const Order *order)
{
    return attempt->stage <= KEPT && !attempt->has_started &&
           (order->kind == ORDER__KIND__SIGNAL ||
            (order->departure != DEPARTURE__STAYS && !attempt->resumes));
}

/* Only the last course counts, and each signal once. Other orders have the signal 0. */
static void drop_superseded(GQueue *orders, const Order *order)
{
    for (GList *item = orders->head; item; item = item->next) {
        Order *earlier = item->data;
        if (earlier->signal == order->signal && earlier->target == order->target) {
            g_queue_delete_link(orders, item);
            message_free(earlier);
            return;
        }
    }
}

void attempt_obey_early_orders(struct attempt *attempt)
{
    while (!g_queue_is_empty(&attempt->early_orders)) {
        automessage Order *order = g_queue_pop_head(&attempt->early_orders);
        attempt_obey(attempt, order);
    }
}

static void change_limit(struct attempt *attempt, const Order *order)
{
    if (attempt->stage == KEPT)
        attempt_tell_keeper(attempt, order);
    else if (attempt->launch)
        MESSAGE_SET(attempt->launch->allocation->job->status, time_limit_s, order->time_limit_s);
}

void attempt_obey(struct attempt *attempt, const Order *order)
{
    if (order->kind == ORDER__KIND__TIME_LIMIT) {
        change_limit(attempt, order);
        return;
    }
    drop_superseded(&attempt->early_orders, order);
    if (awaits_start(attempt, order))
        g_queue_push_tail(&attempt->early_orders, message_copy(order));
    else if (attempt->stage == KEPT && order->kind == ORDER__KIND__SIGNAL)
        attempt_tell_keeper(attempt, order);
    else if (attempt->stage == KEPT)
        change_course(attempt, order);
    else if (attempt->stage == ENDED)
        uplink_report_ended(attempt->node->uplink, attempt->end);
    else if (attempt->stage <= WAITING && order->kind != ORDER__KIND__THAW)
        attempt_end_as(attempt, ATTEMPT_END__OUTCOME__NEVER_RAN, NULL);
}

void attempt_set_ceiling(struct attempt *attempt, uint64_t mib)
{
    Order order = ORDER__INIT;
    order.id = &attempt->id;
    order.kind = ORDER__KIND__CEILING;
    MESSAGE_SET(&order, mib, mib);
    attempt->ceiling_mib = mib;
    attempt_tell_keeper(attempt, &order);
}

void attempt_hurry(struct attempt *attempt, const char *why, bool has_time)
{
    attempt->is_hurried = true;
    Order *delayed = attempt->delayed_order;
    if (delayed && saves(delayed) && has_time) {
        delayed->kind = ORDER__KIND__EVICT;
        delayed->why = xasprintf(NOT_CHECKPOINTED, why);
        return;
    }
    Order order = ORDER__INIT;
    order.id = &attempt->id;
    order.kind = ORDER__KIND__HURRY;
    order.why = (char *)why;
    attempt_tell_keeper(attempt, &order);
}
