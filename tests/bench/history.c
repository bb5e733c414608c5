/* history FILE COUNT DAYS UID...: fills an empty database with so many jobs that have ended, each
 * with a step, evenly over the days up to yesterday. They belong to these users in turn. */
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/message.h"
#include "scheduler/store/store.h"
#include "workload.h"

enum {
    JOBS_PER_COMMIT = 50000,
    DAY_S = 24 * 3600,
    NODES = 4
};

static void add_step(struct batch *batch, const JobStatus *status)
{
    Usage usage = USAGE__INIT;
    MESSAGE_SET(&usage, cpu_ms, status->run_ms);
    StepRecord step = STEP_RECORD__INIT, *steps[] = { &step };
    step.name = "solve";
    step.nodes = status->shares[0]->node;
    step.tasks = step.cpus = 1;
    step.start_time = status->start_time;
    step.end_time = status->end_time;
    step.usage = &usage;
    AttemptId id = { .job = status->id, .attempt = status->attempt };
    batch_put_steps(batch, &(AttemptEnd){ .id = &id, .steps = steps, .n_steps = 1 });
}

/* It waits for up to a day and runs for up to a week, but no later than `latest`. */
static void add_run(struct batch *batch, GRand *dice, const Submission *record, int64_t latest)
{
    Share share = SHARE__INIT, *shares[] = { &share };
    share.node = "n1";
    share.tasks = share.cpus = 1;
    share.memory_mib = 500;
    int64_t start = record->time + 1000 * (int64_t)draw(dice, 1, DAY_S);
    int64_t end = start + 1000 * (int64_t)draw(dice, 1, 7 * DAY_S);
    JobStatus status = JOB_STATUS__INIT;
    status.id = record->id;
    status.state = JOB_STATE__COMPLETED;
    status.partition = record->partitions[0];
    status.shares = shares;
    status.n_shares = 1;
    MESSAGE_SET(&status, attempt, 1);
    MESSAGE_SET(&status, start_time, MIN(start, latest));
    MESSAGE_SET(&status, end_time, MIN(end, latest));
    MESSAGE_SET(&status, run_ms, status.end_time - status.start_time);
    batch_put_job(batch, record, &status);
    add_step(batch, &status);
}

static void add_job(struct batch *batch, GRand *dice, Submission record, int64_t latest)
{
    static uint8_t script[] = "#!/bin/sh\nsrun solve\n", token[16];
    struct draft draft;
    workload_next(&(struct workload){ dice, 8, 2000, false }, NODES, &draft);
    record.request = &draft.request;
    batch_add_submission(batch, &record, (ProtobufCBinaryData){ sizeof token, token },
                         (ProtobufCBinaryData){ sizeof script - 1, script },
                         &(JobContext)JOB_CONTEXT__INIT);
    add_run(batch, dice, &record, latest);
}

int main(int argc, char **argv)
{
    struct error err;
    struct store *store = NULL;
    if (argc < 5) {
        fputs("usage: history FILE COUNT DAYS UID...\n", stderr);
        return 1;
    }
    if (store_open(argv[1], &store, &err) < 0)
        log_fatal(&err);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    int64_t count = strtol(argv[2], NULL, 10), span_ms = strtol(argv[3], NULL, 10) * DAY_S * 1000;
    int64_t latest = wall_clock_ms() - (int64_t)DAY_S * 1000;
    char *partition = "default_cpu";
    Submission record = SUBMISSION__INIT;
    record.user = record.group = "somebody";
    record.partitions = &partition;
    record.n_partitions = 1;
    while (record.id < count) {
        struct batch *batch = batch_new();
        for (int i = 0; i < JOBS_PER_COMMIT && record.id < count; i++) {
            record.uid = (uint32_t)strtoul(argv[4 + record.id % (uint32_t)(argc - 4)], NULL, 10);
            record.time = latest - span_ms + span_ms / count * record.id++;
            add_job(batch, dice, record, latest);
        }
        if (store_commit(store, batch, &err) < 0)
            log_fatal(&err);
        batch_free(batch);
    }
    store_close(store);
    return 0;
}
