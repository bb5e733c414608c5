/* The nodes' side of the simulation. */
#include "cluster.h"

#include "common/message.h"

static bool is_in_touch(const struct machine *machine)
{
    return machine->connected && !machine->cut_off;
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

static void launch(struct cluster *cluster, const struct action *action)
{
    struct record *record = record_of(cluster, action->job);
    const ImageRef *image = record->status->image;
    assert_null(record->alive);
    assert_int_equal(action->attempt, record->status->attempt);
    assert_true(action->attempt > record->last_to_run);
    assert_string_equal(record->status->shares[0]->node, cluster->site->nodes[action->node].name);
    if (image)
        assert_int_equal(image->attempt, record->last_to_run);
    record->alive = xcalloc(1, sizeof *record->alive);
    *record->alive = (struct attempt){
        .job = action->job,
        .number = action->attempt,
        .node = action->node,
        .image = image ? image->attempt : 0,
        .image_node = image ? site_find_node(cluster->site, image->node)->index : 0,
        .order = NO_ORDER,
    };
    g_ptr_array_add(cluster->machines[action->node].attempts, record->alive);
}

void node_deliver(struct cluster *cluster, const struct action *action)
{
    struct machine *machine = &cluster->machines[action->node];
    if (!is_in_touch(machine))
        return;
    struct attempt *attempt = find(machine, action->job, action->attempt);
    if (action->kind == ACTION_LAUNCH && !attempt)
        launch(cluster, action);
    else if (action->kind == ACTION_ORDER && attempt && action->order == ORDER__KIND__SIGNAL)
        attempt->signal = action->signal;
    else if (action->kind == ACTION_ORDER && attempt)
        attempt->order = (int)action->order;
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

static void report(struct cluster *cluster, const struct attempt *attempt)
{
    AttemptId id = id_of(attempt);
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &id;
    end.outcome = attempt->outcome;
    MESSAGE_SET(&end, wait_status, attempt->wait_status);
    MESSAGE_SET(&end, run_ms, attempt->run_ms);
    MESSAGE_SET(&end, image_needs_host, attempt->image_needs_host);
    if (!is_in_touch(&cluster->machines[attempt->node]))
        return;
    if (attempt->has_ended)
        core_attempt_ended(cluster->core, cluster->now, attempt->node, &end);
    else if (attempt->image && attempt->has_started)
        core_attempt_started(cluster->core, attempt->node, &id);
    perform_actions(cluster);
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

struct attempt *attempt_of(const struct cluster *cluster, uint32_t job)
{
    struct attempt *attempt = record_of(cluster, job)->alive;
    assert_non_null(attempt);
    return attempt;
}

static void note_start(struct cluster *cluster, struct attempt *attempt)
{
    attempt->has_started = true;
    record_of(cluster, attempt->job)->last_to_run = attempt->number;
}

void attempt_start(struct cluster *cluster, struct attempt *attempt)
{
    note_start(cluster, attempt);
    report(cluster, attempt);
}

void attempt_end(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome)
{
    if (outcome != OUTCOME(NEVER_RAN) && outcome != OUTCOME(IMAGE_UNREACHABLE))
        note_start(cluster, attempt);
    attempt->has_ended = true;
    attempt->outcome = outcome;
    record_of(cluster, attempt->job)->alive = NULL;
    report(cluster, attempt);
}

void end_as(struct cluster *cluster, uint32_t job, AttemptEnd__Outcome outcome)
{
    attempt_end(cluster, attempt_of(cluster, job), outcome);
}

void finish(struct cluster *cluster, uint32_t job)
{
    end_as(cluster, job, OUTCOME(EXITED));
}
