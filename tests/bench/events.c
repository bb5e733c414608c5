/* events PENDING COUNT: times so many events of the core alone, on a large and busy condo whose
 * queue is kept at that length. Prints, for each kind of event and for all, how many there were and
 * their median, 99th and 99.9th percentile and longest time in microseconds.
 *
 * An event lasts until the core's actions have been taken. All nodes of a job report in one.
 * "All" leaves out ticks, whose number the core chooses itself. */
#include <time.h>

#include "common/log.h"
#include "common/message.h"
#include "scheduler/core/core.h"
#include "workload.h"

enum {
    NODES = 10000,
    NODE_CPUS = 32,
    OWNERS = 249,
    NODES_PER_OWNER = 28,
    BUSY_OWNERS = 80, /* These have a backlog. The others submit now and then, and reclaim. */
    USERS = 5000,
    WARM_UP_MS = 6 * 3600 * 1000,
    EXAMINATION_MS = 50,
    DUMP_MS = 5000,
    OWNER_EVERY_MS = 5000,
};

enum kind {
    SUBMISSION,
    RECLAIM,
    END,
    CHECKPOINT,
    TICK,
    ALL,
    KIND_COUNT
};

/* What the nodes of a job will report. */
struct report {
    int64_t time;
    uint32_t job, attempt;
    enum {
        HAS_RESUMED,
        HAS_EXITED,
        IS_FIT,
        IS_DUMPED,
    } news;
};

struct bench {
    struct site *site;
    struct core *core;
    GRand *dice;
    GTree *reports;
    int64_t now, next_owner;
    long pending, wanted;
    bool is_timing;
    struct timespec began;
    GArray *times[KIND_COUNT]; /* Microseconds. */
};

static struct site *make_site(void)
{
    g_autoptr(GString) text =
        g_string_new("NodeName=n[1-8000] CPUs=32 RealMemory=131072\n"
                     "NodeName=n[8001-9000] CPUs=64 RealMemory=524288 Features=fat\n"
                     "NodeName=n[9001-10000] CPUs=32 RealMemory=262144 Gres=gpu:4\n"
                     "PartitionName=guest Nodes=ALL Default=YES\n");
    for (int i = 0; i < OWNERS; i++)
        g_string_append_printf(text,
                               "PartitionName=p%d Nodes=n[%d-%d] Owner=g%d\n"
                               "AccountName=a%d Groups=g%d\n",
                               i, i * NODES_PER_OWNER + 1, (i + 1) * NODES_PER_OWNER, i, i, i);
    struct site *site = NULL;
    struct error err;
    if (site_parse("site.conf", text->str, &site, &err) < 0)
        log_fatal(&err);
    return site;
}

static int by_time(const void *left, const void *right, void *unused)
{
    const struct report *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->job != b->job ? (a->job < b->job ? -1 : 1) : (int)a->news - (int)b->news;
}

static void expect(const struct bench *bench, const struct action *action, int news, int64_t in_ms)
{
    struct report report = { bench->now + in_ms, action->job, action->attempt, news };
    g_tree_replace(bench->reports, g_memdup2(&report, sizeof report), NULL);
}

static void perform(struct bench *bench, const struct action *action)
{
    if (action->kind == ACTION_ORDER && action->share == 0) {
        bool examines = action->order.kind == ORDER__KIND__EXAMINE;
        if (examines || action->order.kind == ORDER__KIND__CHECKPOINT)
            expect(bench, action, examines ? IS_FIT : IS_DUMPED,
                   examines ? EXAMINATION_MS : DUMP_MS);
    }
    JobInfo job;
    if (action->kind != ACTION_LAUNCH || action->share > 0 ||
        !core_describe_job(bench->core, action->job, &job))
        return;
    bench->pending--;
    if (job.status->image)
        expect(bench, action, HAS_RESUMED, 0);
    double left_ms = MAX((double)job.status->time_limit_s * 1000 - (double)job.status->run_ms, 1);
    expect(bench, action, HAS_EXITED, 1 + (int64_t)(left_ms * g_rand_double(bench->dice)));
}

static void begin_event(struct bench *bench)
{
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &bench->began);
}

static void end_event(struct bench *bench, enum kind kind)
{
    g_autoptr(GArray) actions = core_take_actions(bench->core);
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double us = (double)(now.tv_sec - bench->began.tv_sec) * 1e6 +
                (double)(now.tv_nsec - bench->began.tv_nsec) / 1e3;
    for (unsigned i = 0; i < actions->len; i++) {
        const struct action *action = &g_array_index(actions, struct action, i);
        perform(bench, action);
        if (kind == SUBMISSION && action->kind == ACTION_ORDER)
            kind = RECLAIM;
    }
    if (bench->is_timing)
        g_array_append_val(bench->times[kind], us);
    if (bench->is_timing && kind != TICK)
        g_array_append_val(bench->times[ALL], us);
}

/* An owner of -1 makes it a guest. */
static void submit(struct bench *bench, int owner)
{
    int user = owner < 0 ? (int)draw(bench->dice, 1, USERS) - 1
                         : owner + OWNERS * g_rand_int_range(bench->dice, 0, USERS / OWNERS);
    char name[16], group[16], partition[16], *partitions[] = { partition };
    snprintf(name, sizeof name, "u%d", user);
    snprintf(group, sizeof group, "g%d", user % OWNERS);
    snprintf(partition, sizeof partition, "p%d", owner);
    struct submitter submitter = { 1000 + user, 1000, name, group,
                                   .groups = (const char *[]){ group, NULL } };
    struct draft draft;
    workload_next(&(struct workload){ bench->dice, NODE_CPUS, 4000, owner < 0 },
                  owner < 0 ? NODES : NODES_PER_OWNER, &draft);
    draft.request.partitions = partitions;
    draft.request.n_partitions = owner >= 0;
    uint32_t id = 0;
    struct error err;
    begin_event(bench);
    if (core_submit(bench->core, bench->now, &submitter, &draft.request, &id, &err) < 0)
        log_fatal(&err);
    bench->pending++;
    end_event(bench, SUBMISSION);
}

static void tell_of_share(const struct bench *bench, const struct report *report,
                          const JobStatus *status, size_t share, unsigned node)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = report->job;
    id.attempt = report->attempt;
    if (report->news == HAS_RESUMED) {
        core_attempt_started(bench->core, bench->now, node, &id);
    } else if (report->news == IS_FIT) {
        Finding finding = FINDING__INIT;
        finding.round = status->round;
        core_attempt_found(bench->core, bench->now, node,
                           &(AttemptFinding){ .id = &id, .finding = &finding });
    } else {
        AttemptEnd end = ATTEMPT_END__INIT;
        end.id = &id;
        end.run_ms = bench->now - status->attempt_start;
        end.outcome = share > 0                    ? ATTEMPT_END__OUTCOME__STOPPED
                      : report->news == HAS_EXITED ? ATTEMPT_END__OUTCOME__EXITED
                                                   : ATTEMPT_END__OUTCOME__CHECKPOINTED;
        core_attempt_ended(bench->core, bench->now, node, &end);
    }
}

static void deliver(struct bench *bench, const struct report *report)
{
    JobInfo job;
    JobState state = report->news < IS_FIT ? JOB_STATE__RUNNING : JOB_STATE__DISPLACED;
    if (!core_describe_job(bench->core, report->job, &job) ||
        job.status->attempt != report->attempt || job.status->state != state)
        return;
    size_t count = job.status->n_shares;
    autofree unsigned *nodes = xcalloc(count, sizeof *nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i] = site_find_node(bench->site, job.status->shares[i]->node)->index;
    bench->pending += report->news == IS_DUMPED;
    begin_event(bench);
    for (size_t i = 0; i < count; i++)
        tell_of_share(bench, report, job.status, i, nodes[i]);
    end_event(bench, report->news == HAS_EXITED ? END : CHECKPOINT);
}

/* The core gets the ticks that it asks for, 2 ms apart at least, as from the daemon. */
static void step(struct bench *bench)
{
    struct report report = *(struct report *)g_tree_node_key(g_tree_node_first(bench->reports));
    int64_t tick = MAX(core_next_tick(bench->core), bench->now + 2);
    if (bench->pending < bench->wanted) {
        bool is_guest = g_rand_int_range(bench->dice, 0, 10) < 7;
        submit(bench, is_guest ? -1 : g_rand_int_range(bench->dice, 0, BUSY_OWNERS));
    } else if (bench->next_owner <= MIN(tick, report.time)) {
        bench->now = bench->next_owner;
        bench->next_owner += OWNER_EVERY_MS;
        submit(bench, g_rand_int_range(bench->dice, BUSY_OWNERS, OWNERS));
    } else if (tick < report.time) {
        begin_event(bench);
        core_tick(bench->core, bench->now = tick);
        end_event(bench, TICK);
    } else {
        bench->now = report.time;
        g_tree_remove(bench->reports, &report);
        deliver(bench, &report);
    }
}

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_times(const struct bench *bench)
{
    static const char *const names[] = {
        "submission", "reclaim", "end", "checkpoint", "tick", "all"
    };
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        GArray *times = bench->times[kind];
        if (times->len == 0)
            continue;
        g_array_sort(times, by_size);
        const double *us = (const double *)times->data;
        size_t count = times->len;
        printf("%s %zu %.1f %.1f %.1f %.1f\n", names[kind], count, us[count / 2],
               us[count * 99 / 100], us[count * 999 / 1000], us[count - 1]);
    }
    uint64_t used = 0, all = 0;
    for (unsigned i = 0; i < NODES; i++) {
        NodeInfo node = NODE_INFO__INIT;
        core_describe_node(bench->core, i, &node);
        used += node.allocated_cpus;
        all += bench->site->nodes[i].cpus;
    }
    printf("busy %.1f\n", 100.0 * (double)used / (double)all);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: events PENDING COUNT\n", stderr);
        return 2;
    }
    static struct bench bench = { .now = INT64_C(1000000000000) };
    bench.site = make_site();
    bench.core = core_new(bench.site, 0);
    bench.dice = g_rand_new_with_seed(1);
    bench.reports = g_tree_new_full(by_time, NULL, g_free, NULL);
    bench.wanted = strtol(argv[1], NULL, 10);
    bench.next_owner = bench.now;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        bench.times[kind] = g_array_new(false, false, sizeof(double));
    for (unsigned i = 0; i < NODES; i++) {
        Hello hello = HELLO__INIT;
        hello.node = hello.host = hello.epoch = bench.site->nodes[i].name;
        core_node_up(bench.core, bench.now, i, &hello);
    }
    submit(&bench, -1);
    for (int64_t warm = bench.now + WARM_UP_MS; bench.now < warm;)
        step(&bench);
    bench.is_timing = true;
    while (bench.times[ALL]->len < strtoul(argv[2], NULL, 10))
        step(&bench);
    print_times(&bench);
    return 0;
}
