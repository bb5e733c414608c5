/* The executors of the simulation, and their links to the scheduler. */
#include "cluster.h"

#include <string.h>

#include "common/message.h"

struct report {
    unsigned node;
    FromNode *message;
};

bool node_is_in_touch(const struct cluster *cluster, unsigned node)
{
    return cluster->machines[node].connected && !cluster->machines[node].cut_off;
}

static struct attempt *find(const struct machine *machine, uint32_t job, uint32_t number)
{
    for (unsigned i = 0; i < machine->attempts->len; i++) {
        struct attempt *attempt = machine->attempts->pdata[i];
        if (attempt->job == job && attempt->number == number)
            return attempt;
    }
    return NULL;
}

bool node_has(const struct cluster *cluster, unsigned node, uint32_t job, uint32_t attempt)
{
    return find(&cluster->machines[node], job, attempt) != NULL;
}

static void take_cpus(const struct cluster *cluster, struct attempt *taker)
{
    const GPtrArray *attempts = cluster->machines[taker->node].attempts;
    uint32_t taken = 0;
    taker->gave_up_cpus = false;
    for (unsigned i = 0; i < attempts->len; i++) {
        const struct attempt *attempt = attempts->pdata[i];
        taken += attempt->phase == ENDED || attempt->gave_up_cpus ? 0 : attempt->cpus;
    }
    assert_in_range(taken, 0, cluster->site->nodes[taker->node].cpus);
}

static void check_image(const struct cluster *cluster, const struct record *record,
                        const struct attempt *attempt)
{
    const struct attempt *source =
        find(&cluster->machines[attempt->image_node], attempt->job, attempt->image);
    assert_int_equal(attempt->image, record->last_to_run);
    assert_true(source || record->has_mishap);
    assert_true(!source ||
                (source->outcome == OUTCOME(CHECKPOINTED) && source->share == attempt->share &&
                 source->detail.anchors == attempt->is_anchored));
}

static void launch(struct cluster *cluster, const struct action *action)
{
    struct record *record = record_of(cluster, action->job);
    const JobStatus *status = record->status;
    const ImageRef *image = status->image;
    if (image && action->share > 0 && !image->is_anchored)
        image = NULL;
    const Share *share = status->shares[action->share];
    if (record->parts->len)
        assert_int_equal(((struct attempt *)record->parts->pdata[0])->number, action->attempt);
    else
        record->restored = 0;
    assert_int_equal(action->attempt, status->attempt);
    assert_true(action->attempt + (action->share > 0) > record->last_to_run);
    assert_string_equal(share->node, cluster->site->nodes[action->node].name);
    if (action->share == 0 && !image) {
        assert_in_range(record->beginnings, 0, status->restarts);
        assert_true(info_of(cluster, action->job).submission->request->requeue ||
                    record->beginnings == 0);
    }
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    *attempt = (struct attempt){
        .job = action->job,
        .number = action->attempt,
        .share = action->share,
        .cpus = share->cpus,
        .node = action->node,
        .order = NO_ORDER,
        .finding = FINDING__INIT,
    };
    attempt->finding.round = status->round;
    if (image) {
        attempt->image = image->attempt;
        attempt->is_anchored = image->is_anchored;
        attempt->image_node =
            image->is_anchored ? action->node : site_find_node(cluster->site, image->node)->index;
        check_image(cluster, record, attempt);
    }
    g_ptr_array_add(record->parts, attempt);
    g_ptr_array_add(cluster->machines[action->node].attempts, attempt);
    take_cpus(cluster, attempt);
}

static void pass_on(struct cluster *cluster, struct attempt *attempt, const Order *order)
{
    if (order->kind == ORDER__KIND__TIME_LIMIT) {
        attempt->new_limit_s = order->time_limit_s;
        return;
    }
    if (attempt->phase == ENDED) {
        attempt_report(cluster, attempt);
        return;
    }
    if (order->kind == ORDER__KIND__THAW)
        take_cpus(cluster, attempt);
    else if (order->kind != ORDER__KIND__SIGNAL && order->kind != ORDER__KIND__STOP)
        attempt->gave_up_cpus |= order->departure == DEPARTURE__STAYS;
    attempt_obey(cluster, attempt, order);
}

void node_deliver(struct cluster *cluster, const struct action *action)
{
    struct machine *machine = &cluster->machines[action->node];
    if (!node_is_in_touch(cluster, action->node))
        return;
    struct attempt *attempt = find(machine, action->job, action->attempt);
    if (action->kind == ACTION_LAUNCH && !attempt)
        launch(cluster, action);
    else if (action->kind == ACTION_ORDER && attempt)
        pass_on(cluster, attempt, &action->order);
    else if (action->kind == ACTION_FORGET && attempt && attempt->phase == ENDED)
        g_ptr_array_remove(machine->attempts, attempt);
}

void node_send(struct cluster *cluster, unsigned node, const FromNode *message)
{
    if (!node_is_in_touch(cluster, node))
        return;
    struct report *report = xcalloc(1, sizeof *report);
    *report = (struct report){ node, message_copy(message) };
    g_queue_push_tail(&cluster->reports, report);
}

static GList *first_report_of(const struct cluster *cluster, unsigned node)
{
    GList *item = cluster->reports.head;
    while (item && ((struct report *)item->data)->node != node)
        item = item->next;
    return item;
}

bool node_is_heard(const struct cluster *cluster, unsigned node)
{
    return node_is_in_touch(cluster, node) && !first_report_of(cluster, node);
}

static void delete_report(struct cluster *cluster, GList *item)
{
    message_free(((struct report *)item->data)->message);
    free(item->data);
    g_queue_delete_link(&cluster->reports, item);
}

void node_drop_reports(struct cluster *cluster, unsigned node)
{
    for (GList *item; (item = first_report_of(cluster, node)) != NULL;)
        delete_report(cluster, item);
}

static bool is_awaited(const struct cluster *cluster, unsigned node, const AttemptId *id)
{
    const JobStatus *status = status_of(cluster, id->job);
    for (size_t i = 0; status->attempt == id->attempt && i < status->n_shares; i++)
        if (strcmp(status->shares[i]->node, cluster->site->nodes[node].name) == 0)
            return !status->shares[i]->has_ended;
    return false;
}

bool next_report(struct cluster *cluster)
{
    GList *item = cluster->reports.head;
    while (item && cluster->machines[((struct report *)item->data)->node].lags)
        item = item->next;
    if (!item)
        return false;
    unsigned node = ((struct report *)item->data)->node;
    const FromNode *message = ((struct report *)item->data)->message;
    if (message->kind_case == FROM_NODE__KIND_STARTED) {
        core_attempt_started(cluster->core, cluster->now, node, message->started);
    } else if (message->kind_case == FROM_NODE__KIND_FOUND) {
        core_attempt_found(cluster->core, cluster->now, node, message->found);
    } else {
        if (message->ended->node_is_at_fault && is_awaited(cluster, node, message->ended->id))
            cluster->machines[node].shunned_until = cluster->now + 10 * 1000;
        core_attempt_ended(cluster->core, cluster->now, node, message->ended);
    }
    delete_report(cluster, item);
    return true;
}

void node_connect(struct cluster *cluster, unsigned node)
{
    struct machine *machine = &cluster->machines[node];
    machine->connected = true;
    machine->cut_off = false;
    node_drop_reports(cluster, node);
    unsigned count = machine->attempts->len;
    autofree AttemptId *ids = xcalloc(count, sizeof *ids);
    autofree AttemptId **list = xcalloc(count, sizeof(AttemptId *));
    for (unsigned i = 0; i < count; i++) {
        const struct attempt *attempt = machine->attempts->pdata[i];
        ids[i] = (AttemptId)ATTEMPT_ID__INIT;
        ids[i].job = attempt->job;
        ids[i].attempt = attempt->number;
        attempt_report(cluster, attempt);
        list[i] = &ids[i];
    }
    autofree char *epoch = xasprintf("boot %u", machine->boots);
    Hello hello = HELLO__INIT;
    hello.node = hello.host = cluster->site->nodes[node].name;
    hello.epoch = epoch;
    hello.attempts = list;
    hello.n_attempts = count;
    core_node_up(cluster->core, cluster->now, node, &hello);
    perform_actions(cluster);
}

void node_disconnect(struct cluster *cluster, unsigned node)
{
    cluster->machines[node].connected = false;
    node_drop_reports(cluster, node);
    core_node_down(cluster->core, cluster->now, node);
    perform_actions(cluster);
}

void node_reboot(struct cluster *cluster, unsigned node, bool keeps_spool)
{
    struct machine *machine = &cluster->machines[node];
    node_disconnect(cluster, node);
    machine->boots++;
    for (unsigned i = 0; i < machine->attempts->len; i++) {
        struct attempt *attempt = machine->attempts->pdata[i];
        record_of(cluster, attempt->job)->has_mishap = true;
        if (attempt->phase != ENDED)
            attempt_die(cluster, attempt, OUTCOME(LOST));
    }
    if (!keeps_spool)
        g_ptr_array_set_size(machine->attempts, 0);
}
