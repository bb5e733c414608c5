/* The keepers of the simulation: what one part of an attempt does, and what it reports. */
#include "cluster.h"

#include "common/message.h"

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

static void report_end(struct cluster *cluster, const struct attempt *attempt, AttemptId *id)
{
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = id;
    end.outcome = attempt->outcome;
    MESSAGE_SET(&end, wait_status, attempt->wait_status);
    MESSAGE_SET(&end, run_ms, attempt->run_ms);
    MESSAGE_SET(&end, image_needs_host, attempt->image_needs_host);
    MESSAGE_SET(&end, node_is_at_fault, attempt->node_is_at_fault);
    if (attempt->outcome == OUTCOME(CHECKPOINTED)) {
        MESSAGE_SET(&end, image_bytes, IMAGE_BYTES);
        MESSAGE_SET(&end, dump_ms, 1 + attempt->share);
    }
    StepRecord failed = STEP_RECORD__INIT;
    failed.name = failed.nodes = "";
    failed.usage = &(Usage)USAGE__INIT;
    failed.wait_status = 1;
    end.steps = (StepRecord *[]){ &failed };
    end.n_steps = attempt->has_failed_step;
    FromNode message = FROM_NODE__INIT;
    message.kind_case = FROM_NODE__KIND_ENDED;
    message.ended = &end;
    node_send(cluster, attempt->node, &message);
}

void attempt_report(struct cluster *cluster, const struct attempt *attempt)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = attempt->job;
    id.attempt = attempt->number;
    FromNode message = FROM_NODE__INIT;
    if (attempt->phase == ENDED) {
        report_end(cluster, attempt, &id);
    } else if (attempt->image && attempt->has_started) {
        message.kind_case = FROM_NODE__KIND_STARTED;
        message.started = &id;
        node_send(cluster, attempt->node, &message);
    }
    if (attempt->has_finding) {
        AttemptFinding found = ATTEMPT_FINDING__INIT;
        found.id = &id;
        found.finding = (Finding *)&attempt->finding;
        message.kind_case = FROM_NODE__KIND_FOUND;
        message.found = &found;
        node_send(cluster, attempt->node, &message);
    }
}

static void enter(struct attempt *attempt, enum phase phase)
{
    attempt->phase = phase;
    attempt->has_finding = false;
}

static void note_start(struct cluster *cluster, struct attempt *attempt)
{
    struct record *record = record_of(cluster, attempt->job);
    if (attempt->has_started)
        return;
    attempt->has_started = true;
    if (attempt->share == 0 || attempt->is_anchored)
        record->last_to_run = attempt->number;
    record->beginnings += attempt->share == 0 && !attempt->image;
}

static void find(struct cluster *cluster, struct attempt *attempt, Finding__Kind kind)
{
    attempt->phase = kind == FINDING__KIND__RESTORED ? RESTORED : WAITING;
    attempt->has_finding = true;
    attempt->finding.kind = kind;
    attempt_report(cluster, attempt);
}

void attempt_die(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome)
{
    if (outcome != OUTCOME(NEVER_RAN) && outcome != OUTCOME(IMAGE_UNREACHABLE) &&
        !attempt->is_anchored)
        note_start(cluster, attempt);
    enter(attempt, ENDED);
    attempt->outcome = outcome;
    g_ptr_array_remove_fast(record_of(cluster, attempt->job)->parts, attempt);
    attempt_report(cluster, attempt);
}

/* Its other parts are at a standstill, and have nothing that is left out. */
static void check_dump(const struct cluster *cluster, const struct attempt *first)
{
    const GPtrArray *parts = record_of(cluster, first->job)->parts;
    for (unsigned i = 0; i < parts->len; i++) {
        const struct attempt *other = parts->pdata[i];
        if (other == first)
            continue;
        assert_true(other->phase > RUNNING);
        assert_true(first->detail.anchors || !other->has_belongings);
    }
}

static void obey_while_whole(struct cluster *cluster, struct attempt *attempt, const Order *order)
{
    bool saves = order->kind == ORDER__KIND__EXAMINE || order->kind == ORDER__KIND__CHECKPOINT;
    if (order->kind == ORDER__KIND__THAW) {
        enter(attempt, RUNNING);
        attempt->round = 0;
    } else if (order->kind == ORDER__KIND__FREEZE) {
        enter(attempt, FROZEN);
    } else if (!saves) {
        enter(attempt, STOPPING);
    } else if (attempt->round != order->round) {
        enter(attempt, order->kind == ORDER__KIND__EXAMINE ? EXAMINING : DUMPING);
        attempt->round = order->round;
        if (attempt->phase == DUMPING && attempt->share == 0)
            check_dump(cluster, attempt);
    }
}

static void resume(struct cluster *cluster, struct attempt *attempt)
{
    const struct record *record = record_of(cluster, attempt->job);
    assert_int_equal(record->restored, record->status->n_shares);
    note_start(cluster, attempt);
    enter(attempt, RUNNING);
    attempt_report(cluster, attempt);
}

void attempt_obey(struct cluster *cluster, struct attempt *attempt, const Order *order)
{
    if (order->kind == ORDER__KIND__SIGNAL) {
        attempt->signal = order->signal;
        return;
    }
    attempt->order = (int)order->kind;
    attempt->detail = *order;
    if (attempt->phase == RESTORED && order->may_resume)
        resume(cluster, attempt);
    bool ends = order->kind == ORDER__KIND__STOP || order->kind == ORDER__KIND__EVICT;
    if (attempt->phase <= RESTORED && order->kind == ORDER__KIND__THAW)
        return;
    if (attempt->phase <= RESTORED && (cluster->is_stepped || attempt->is_anchored))
        attempt_die(cluster, attempt, OUTCOME(NEVER_RAN));
    else if (attempt->phase == DUMPING && !ends)
        assert_true(order->kind == ORDER__KIND__CHECKPOINT && order->round == attempt->round);
    else if (attempt->phase != STOPPING)
        obey_while_whole(cluster, attempt, order);
}

static void start(struct cluster *cluster, struct attempt *attempt)
{
    if (attempt->is_anchored) {
        record_of(cluster, attempt->job)->restored++;
        find(cluster, attempt, FINDING__KIND__RESTORED);
        return;
    }
    note_start(cluster, attempt);
    attempt->phase = MAX(attempt->phase, RUNNING);
    attempt_report(cluster, attempt);
}

static void save(struct cluster *cluster, struct attempt *attempt)
{
    assert_true(attempt->phase == EXAMINING || attempt->phase == DUMPING);
    note_start(cluster, attempt);
    attempt->finding.round = attempt->round;
    attempt->finding.why = attempt->refuses ? "it holds a lock" : NULL;
    MESSAGE_SET(&attempt->finding, balance, attempt->balance);
    MESSAGE_SET(&attempt->finding, has_belongings, attempt->has_belongings);
    if (attempt->refuses)
        find(cluster, attempt, FINDING__KIND__REFUSED);
    else if (attempt->phase == EXAMINING)
        find(cluster, attempt, FINDING__KIND__FIT);
    else
        attempt_die(cluster, attempt, OUTCOME(CHECKPOINTED));
}

void attempt_start(struct cluster *cluster, struct attempt *attempt)
{
    start(cluster, attempt);
    perform_actions(cluster);
}

void attempt_save(struct cluster *cluster, struct attempt *attempt)
{
    save(cluster, attempt);
    perform_actions(cluster);
}

void attempt_reach_limit(struct cluster *cluster, struct attempt *attempt)
{
    note_start(cluster, attempt);
    attempt->finding = (Finding)FINDING__INIT;
    find(cluster, attempt, FINDING__KIND__AT_LIMIT);
    perform_actions(cluster);
}

void attempt_end(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome)
{
    attempt_die(cluster, attempt, outcome);
    perform_actions(cluster);
}

void attempt_refuse(struct cluster *cluster, struct attempt *attempt)
{
    attempt->node_is_at_fault = true;
    attempt_end(cluster, attempt, OUTCOME(NEVER_RAN));
}

static void stop(struct cluster *cluster, struct attempt *attempt)
{
    attempt_die(cluster, attempt, OUTCOME(STOPPED));
}

/* For the parts of one attempt that are in this phase, or in the other. */
static void step_parts(struct cluster *cluster, uint32_t job, enum phase phase, enum phase other,
                       void (*step)(struct cluster *, struct attempt *))
{
    g_autoptr(GPtrArray) parts = g_ptr_array_copy(record_of(cluster, job)->parts, NULL, NULL);
    for (unsigned i = 0; i < parts->len; i++) {
        struct attempt *part = parts->pdata[i];
        if (part->phase == phase || part->phase == other)
            step(cluster, part);
    }
    perform_actions(cluster);
}

void start_parts(struct cluster *cluster, uint32_t job)
{
    step_parts(cluster, job, STARTING, STARTING, start);
}

void save_parts(struct cluster *cluster, uint32_t job)
{
    step_parts(cluster, job, EXAMINING, DUMPING, save);
}

void end_as(struct cluster *cluster, uint32_t job, AttemptEnd__Outcome outcome)
{
    bool is_wide = status_of(cluster, job)->n_shares > 1;
    if (outcome == OUTCOME(CHECKPOINTED) && attempt_of(cluster, job)->phase == EXAMINING)
        save_parts(cluster, job);
    attempt_end(cluster, attempt_of(cluster, job), outcome);
    if (is_wide)
        step_parts(cluster, job, STOPPING, STOPPING, stop);
}

void finish(struct cluster *cluster, uint32_t job)
{
    end_as(cluster, job, OUTCOME(EXITED));
}
