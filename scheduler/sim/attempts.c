#include "scheduler/sim/attempts.h"

#include <string.h>

#include "common/message.h"

enum phase {
    QUEUED,
    STARTING, /* It waits for memory, and is then restored if it has an image. */
    RUNNING,
    EXAMINING,
    DUMPING,
    EVICTED,
    CALLED_OFF, /* Before it ran. */
};

struct job {
    uint32_t id;
    struct workload workload;
    int64_t done_ms;    /* Of its run time. */
    int64_t counted_ms; /* How much of that lay before the last arrival. */

    /* Of its attempt: */
    enum phase phase;
    int64_t since, until; /* Of the phase. */
    uint32_t attempt, round;
    struct footprint footprint;
    bool resumes;
    int64_t has_memory_at;
    int64_t ran_ms;
    int64_t dumped_at;
};

struct attempts {
    struct core *core;
    struct figures *figures;
    int64_t last_arrival;
    struct machines *machines;
    GHashTable *jobs; /* By id, until they end. */
    GTree *agenda;    /* Those that are not QUEUED, by the end of their phase. */
};

static int by_end_of_phase(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    if (a->until != b->until)
        return a->until < b->until ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void job_free(void *job)
{
    free(((struct job *)job)->footprint.parts);
    free(job);
}

struct attempts *attempts_new(struct core *core, const struct site *site, const struct costs *costs,
                              int64_t last_arrival, struct figures *figures)
{
    struct attempts *attempts = xcalloc(1, sizeof *attempts);
    *attempts = (struct attempts){
        .core = core,
        .figures = figures,
        .last_arrival = last_arrival,
        .machines = machines_new(site, costs),
        .jobs = g_hash_table_new_full(NULL, NULL, NULL, job_free),
        .agenda = g_tree_new(by_end_of_phase),
    };
    return attempts;
}

void attempts_free(struct attempts *attempts)
{
    machines_free(attempts->machines);
    g_tree_unref(attempts->agenda);
    g_hash_table_unref(attempts->jobs);
    free(attempts);
}

void attempts_expect(struct attempts *attempts, uint32_t id, struct workload workload)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){ .id = id, .workload = workload, .footprint.job = id };
    g_hash_table_insert(attempts->jobs, GUINT_TO_POINTER(id), job);
}

unsigned attempts_unfinished(const struct attempts *attempts)
{
    return g_hash_table_size(attempts->jobs);
}

static struct job *find_job(const struct attempts *attempts, uint32_t id)
{
    return g_hash_table_lookup(attempts->jobs, GUINT_TO_POINTER(id));
}

/* Books the time that the job has spent in its phase. */
static void account(struct attempts *attempts, int64_t now, struct job *job)
{
    struct losses *losses = &attempts->figures->losses;
    uint32_t cpus = job->workload.cpus;
    if (job->phase == STARTING) {
        int64_t had_memory_at = MIN(job->has_memory_at, now);
        losses->held_up += work_of(cpus, had_memory_at - job->since);
        losses->restoring += work_of(cpus, now - had_memory_at);
    } else if (job->phase == RUNNING) {
        job->ran_ms = now - job->since;
        job->done_ms += job->ran_ms;
        job->counted_ms += MAX(MIN(now, attempts->last_arrival) - job->since, 0);
    } else if (job->phase == DUMPING) {
        losses->dumping += work_of(cpus, now - job->since);
    } else if (job->phase == QUEUED && job->attempt > 1) {
        losses->away_ms += now - job->since;
    }
}

static void enter(struct attempts *attempts, int64_t now, struct job *job, enum phase phase,
                  int64_t until)
{
    account(attempts, now, job);
    if (job->phase != QUEUED)
        g_tree_remove(attempts->agenda, job);
    job->phase = phase;
    job->since = now;
    job->until = until;
    if (phase != QUEUED)
        g_tree_insert(attempts->agenda, job, job);
}

static void run(struct attempts *attempts, int64_t now, struct job *job)
{
    enter(attempts, now, job, RUNNING, now + job->workload.run_ms - job->done_ms);
}

static void launch(struct attempts *attempts, int64_t now, struct job *job,
                   const struct action *action)
{
    JobInfo info;
    core_describe_job(attempts->core, job->id, &info);
    const JobStatus *status = info.status;
    job->attempt = action->attempt;
    job->round = status->round;
    job->resumes = status->image != NULL;
    job->ran_ms = 0;
    machines_admit(attempts->machines, &job->footprint, status, job->workload.used_kib);
    const struct footprint *late;
    while (!action->is_patient &&
           (late = machines_find_late_dump(attempts->machines, now, &job->footprint))) {
        machines_end_dump(attempts->machines, late);
        enter(attempts, now, find_job(attempts, late->job), EVICTED, now);
    }
    job->has_memory_at = machines_room_at(attempts->machines, now, &job->footprint);
    int64_t start = job->has_memory_at;
    if (status->image) {
        bool has_moved = strcmp(status->image->node, status->shares[0]->node) != 0;
        start += machines_restore_ms(attempts->machines, &job->footprint, has_moved);
    }
    if (start > now)
        enter(attempts, now, job, STARTING, start);
    else
        run(attempts, now, job);
}

/* Other orders only follow these, or answer what no part here ever reports. */
static bool displaces(const Order *order)
{
    return order->kind == ORDER__KIND__EXAMINE || order->kind == ORDER__KIND__CHECKPOINT ||
           order->kind == ORDER__KIND__EVICT;
}

static void displace(struct attempts *attempts, int64_t now, struct job *job, const Order *order)
{
    attempts->figures->losses.displacements++;
    machines_release(attempts->machines, &job->footprint);
    if (job->phase == STARTING || (job->since == now && !job->resumes)) {
        enter(attempts, now, job, CALLED_OFF, now);
        return;
    }
    if (order->kind == ORDER__KIND__EVICT) {
        enter(attempts, now, job, EVICTED, now);
        return;
    }
    job->round = order->round;
    job->dumped_at = machines_begin_dump(attempts->machines, now, &job->footprint);
    if (order->kind == ORDER__KIND__EXAMINE)
        enter(attempts, now, job, EXAMINING, now);
    else
        enter(attempts, now, job, DUMPING, job->dumped_at);
}

void attempts_perform(struct attempts *attempts, int64_t now, const struct action *action)
{
    if ((action->kind != ACTION_LAUNCH && action->kind != ACTION_ORDER) || action->share > 0)
        return;
    struct job *job = find_job(attempts, action->job);
    if (!job)
        return;
    if (action->kind == ACTION_LAUNCH)
        launch(attempts, now, job, action);
    else if ((job->phase == STARTING || job->phase == RUNNING) && job->attempt == action->attempt &&
             displaces(&action->order))
        displace(attempts, now, job, &action->order);
}

static AttemptId id_of(const struct job *job)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = job->id;
    id.attempt = job->attempt;
    return id;
}

static void report_finding(struct attempts *attempts, int64_t now, const struct job *job,
                           Finding__Kind kind)
{
    Finding finding = FINDING__INIT;
    finding.kind = kind;
    finding.round = job->round;
    MESSAGE_SET(&finding, has_belongings, true);
    AttemptId id = id_of(job);
    AttemptFinding report = ATTEMPT_FINDING__INIT;
    report.id = &id;
    report.finding = &finding;
    for (unsigned i = 0; i < job->footprint.count; i++)
        core_attempt_found(attempts->core, now, job->footprint.parts[i].node, &report);
}

static void report_end(struct attempts *attempts, int64_t now, struct job *job,
                       AttemptEnd__Outcome outcome)
{
    enter(attempts, now, job, QUEUED, 0);
    AttemptId id = id_of(job);
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &id;
    end.outcome = outcome;
    MESSAGE_SET(&end, run_ms, job->ran_ms);
    for (unsigned i = 0; i < job->footprint.count; i++) {
        if (outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
            MESSAGE_SET(&end, image_bytes, job->footprint.parts[i].mib << 20);
        core_attempt_ended(attempts->core, now, job->footprint.parts[i].node, &end);
        /* The script's end has the other parts stopped. */
        if (outcome == ATTEMPT_END__OUTCOME__EXITED)
            end.outcome = ATTEMPT_END__OUTCOME__STOPPED;
    }
}

static void begin(struct attempts *attempts, int64_t now, struct job *job)
{
    if (job->resumes && job->footprint.count > 1) {
        report_finding(attempts, now, job, FINDING__KIND__RESTORED);
    } else if (job->resumes) {
        AttemptId id = id_of(job);
        core_attempt_started(attempts->core, now, job->footprint.parts[0].node, &id);
    }
    run(attempts, now, job);
}

static void complete(struct attempts *attempts, int64_t now, struct job *job)
{
    machines_release(attempts->machines, &job->footprint);
    report_end(attempts, now, job, ATTEMPT_END__OUTCOME__EXITED);
    struct figures *figures = attempts->figures;
    const struct workload *workload = &job->workload;
    waits_add(workload->is_owner ? &figures->owners : &figures->guests,
              now - workload->submit_time - workload->run_ms, workload->run_ms, workload->cpus);
    figures->kept_work += work_of(workload->cpus, job->counted_ms);
    g_hash_table_remove(attempts->jobs, GUINT_TO_POINTER(job->id));
}

static void discard(struct attempts *attempts, int64_t now, struct job *job)
{
    report_end(attempts, now, job, ATTEMPT_END__OUTCOME__STOPPED);
    attempts->figures->losses.discarded += work_of(job->workload.cpus, job->done_ms);
    attempts->figures->losses.restarts++;
    job->done_ms = job->counted_ms = 0;
}

static void end_phase(struct attempts *attempts, int64_t now, struct job *job)
{
    switch (job->phase) {
    case STARTING:
        begin(attempts, now, job);
        break;
    case RUNNING:
        complete(attempts, now, job);
        break;
    case EXAMINING:
        report_finding(attempts, now, job, FINDING__KIND__FIT);
        enter(attempts, now, job, DUMPING, job->dumped_at);
        break;
    case DUMPING:
        machines_end_dump(attempts->machines, &job->footprint);
        report_end(attempts, now, job, ATTEMPT_END__OUTCOME__CHECKPOINTED);
        break;
    case EVICTED:
        discard(attempts, now, job);
        break;
    default:
        report_end(attempts, now, job, ATTEMPT_END__OUTCOME__NEVER_RAN);
    }
}

static struct job *first_on_agenda(const struct attempts *attempts)
{
    GTreeNode *first = g_tree_node_first(attempts->agenda);
    return first ? g_tree_node_value(first) : NULL;
}

int64_t attempts_next_report(const struct attempts *attempts)
{
    const struct job *job = first_on_agenda(attempts);
    return job ? job->until : INT64_MAX;
}

void attempts_report(struct attempts *attempts, int64_t now)
{
    for (struct job *job; (job = first_on_agenda(attempts)) && job->until <= now;)
        end_phase(attempts, now, job);
}
