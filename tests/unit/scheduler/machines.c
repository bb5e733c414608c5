/* The nodes' side of the simulation. */
#include "cluster.h"

#include "common/message.h"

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
        taken += attempt->has_ended || attempt->gave_up_cpus ? 0 : attempt->cpus;
    }
    assert_in_range(taken, 0, cluster->site->nodes[taker->node].cpus);
}

static void launch(struct cluster *cluster, const struct action *action)
{
    struct record *record = record_of(cluster, action->job);
    const ImageRef *image = action->share == 0 ? record->status->image : NULL;
    const Share *share = record->status->shares[action->share];
    for (unsigned i = 0; i < record->parts->len; i++) {
        const struct attempt *other = record->parts->pdata[i];
        assert_true(other->number == action->attempt && other->share != action->share);
    }
    assert_int_equal(action->attempt, record->status->attempt);
    assert_true(action->attempt + (action->share > 0) > record->last_to_run);
    assert_string_equal(share->node, cluster->site->nodes[action->node].name);
    if (image)
        assert_int_equal(image->attempt, record->last_to_run);
    if (action->share == 0 && !image && !info_of(cluster, action->job).submission->request->requeue)
        assert_int_equal(record->last_to_run, 0);
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    *attempt = (struct attempt){
        .job = action->job,
        .number = action->attempt,
        .share = action->share,
        .cpus = share->cpus,
        .node = action->node,
        .image = image ? image->attempt : 0,
        .image_node = image ? site_find_node(cluster->site, image->node)->index : 0,
        .order = NO_ORDER,
    };
    g_ptr_array_add(record->parts, attempt);
    g_ptr_array_add(cluster->machines[action->node].attempts, attempt);
    take_cpus(cluster, attempt);
}

static void obey(const struct cluster *cluster, struct attempt *attempt, Order__Kind order)
{
    if (order == ORDER__KIND__THAW || order == ORDER__KIND__FREEZE)
        assert_true(attempt->order == NO_ORDER || attempt->order >= ORDER__KIND__FREEZE);
    attempt->order = (int)order;
    if (order == ORDER__KIND__THAW)
        take_cpus(cluster, attempt);
    else if (order != ORDER__KIND__STOP)
        attempt->gave_up_cpus = true;
}

void node_deliver(struct cluster *cluster, const struct action *action)
{
    struct machine *machine = &cluster->machines[action->node];
    if (!node_is_in_touch(cluster, action->node))
        return;
    struct attempt *attempt = find(machine, action->job, action->attempt);
    if (action->kind == ACTION_LAUNCH && !attempt)
        launch(cluster, action);
    else if (action->kind == ACTION_ORDER && attempt && action->order.kind == ORDER__KIND__SIGNAL)
        attempt->signal = action->order.signal;
    else if (action->kind == ACTION_ORDER && attempt)
        obey(cluster, attempt, action->order.kind);
    else if (action->kind == ACTION_FORGET && attempt && attempt->has_ended)
        g_ptr_array_remove(machine->attempts, attempt);
}

static AttemptId id_of(const struct attempt *attempt)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = attempt->job;
    id.attempt = attempt->number;
    return id;
}

static bool is_awaited(const struct cluster *cluster, const struct attempt *attempt)
{
    const JobStatus *status = status_of(cluster, attempt->job);
    return status->attempt == attempt->number && attempt->share < status->n_shares &&
           !status->shares[attempt->share]->has_ended;
}

/* Leaves the actions that follow to its caller. */
static void report(struct cluster *cluster, const struct attempt *attempt)
{
    AttemptId id = id_of(attempt);
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &id;
    end.outcome = attempt->outcome;
    MESSAGE_SET(&end, wait_status, attempt->wait_status);
    MESSAGE_SET(&end, run_ms, attempt->run_ms);
    MESSAGE_SET(&end, image_needs_host, attempt->image_needs_host);
    MESSAGE_SET(&end, node_is_at_fault, attempt->node_is_at_fault);
    StepRecord failed = STEP_RECORD__INIT;
    failed.wait_status = 1;
    end.steps = (StepRecord *[]){ &failed };
    end.n_steps = attempt->has_failed_step;
    if (!node_is_in_touch(cluster, attempt->node))
        return;
    if (attempt->node_is_at_fault && is_awaited(cluster, attempt))
        cluster->machines[attempt->node].shunned_until = cluster->now + 10 * 1000;
    if (attempt->has_ended)
        core_attempt_ended(cluster->core, cluster->now, attempt->node, &end);
    else if (attempt->image && attempt->has_started)
        core_attempt_started(cluster->core, cluster->now, attempt->node, &id);
}

void node_connect(struct cluster *cluster, unsigned node)
{
    struct machine *machine = &cluster->machines[node];
    machine->connected = true;
    machine->cut_off = false;
    unsigned count = machine->attempts->len;
    autofree AttemptId *ids = xcalloc(count, sizeof *ids);
    autofree AttemptId **list = xcalloc(count, sizeof(AttemptId *));
    for (unsigned i = 0; i < count; i++) {
        ids[i] = id_of(machine->attempts->pdata[i]);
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

    for (unsigned i = 0; i < count; i++) {
        const struct attempt *attempt = find(machine, ids[i].job, ids[i].attempt);
        if (attempt)
            report(cluster, attempt);
        perform_actions(cluster);
    }
}

void node_disconnect(struct cluster *cluster, unsigned node)
{
    cluster->machines[node].connected = false;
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
        if (!attempt->has_ended)
            attempt_end(cluster, attempt, OUTCOME(LOST));
    }
    if (!keeps_spool)
        g_ptr_array_set_size(machine->attempts, 0);
}

struct attempt *part_of(const struct cluster *cluster, uint32_t job, uint32_t share)
{
    const GPtrArray *parts = record_of(cluster, job)->parts;
    for (unsigned i = 0; i < parts->len; i++)
        if (((struct attempt *)parts->pdata[i])->share == share)
            return parts->pdata[i];
    return NULL;
}

struct attempt *attempt_of(const struct cluster *cluster, uint32_t job)
{
    struct attempt *attempt = part_of(cluster, job, 0);
    assert_non_null(attempt);
    return attempt;
}

static void note_start(struct cluster *cluster, struct attempt *attempt)
{
    attempt->has_started = true;
    if (attempt->share == 0)
        record_of(cluster, attempt->job)->last_to_run = attempt->number;
}

void attempt_start(struct cluster *cluster, struct attempt *attempt)
{
    note_start(cluster, attempt);
    report(cluster, attempt);
    perform_actions(cluster);
}

static void end_part(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome)
{
    if (outcome != OUTCOME(NEVER_RAN) && outcome != OUTCOME(IMAGE_UNREACHABLE))
        note_start(cluster, attempt);
    attempt->has_ended = true;
    attempt->outcome = outcome;
    g_ptr_array_remove(record_of(cluster, attempt->job)->parts, attempt);
    report(cluster, attempt);
}

void attempt_end(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome)
{
    end_part(cluster, attempt, outcome);
    perform_actions(cluster);
}

void attempt_refuse(struct cluster *cluster, struct attempt *attempt)
{
    attempt->node_is_at_fault = true;
    attempt_end(cluster, attempt, OUTCOME(NEVER_RAN));
}

void end_as(struct cluster *cluster, uint32_t job, AttemptEnd__Outcome outcome)
{
    uint32_t share_count = (uint32_t)status_of(cluster, job)->n_shares;
    attempt_end(cluster, attempt_of(cluster, job), outcome);
    for (uint32_t share = 1; share < share_count; share++) {
        struct attempt *part = part_of(cluster, job, share);
        if (part && (part->order == ORDER__KIND__STOP || part->order == ORDER__KIND__EVICT))
            end_part(cluster, part, OUTCOME(STOPPED));
    }
    if (share_count > 1)
        perform_actions(cluster);
}

void finish(struct cluster *cluster, uint32_t job)
{
    end_as(cluster, job, OUTCOME(EXITED));
}
