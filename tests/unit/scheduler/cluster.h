/* The real core, with simulated time, a simulated store and nodes that behave as executors do.
 *
 * Every event is followed by its actions, and these rules are held on the way: no job has two
 * attempts alive, an image is resumed whole and only by the next attempt to run, a script begins
 * once for each restart, no node gives out more CPUs than it has, and whoever is displaced makes
 * way for a job that may displace it and that starts in the same event. */
#pragma once

#include "../common/checks.h"
#include "common/job_state.h"
#include "scheduler/core/core.h"

#define autocluster cleanup_with(cleanup_cluster)

#define NODES(range) "NodeName=n[" range "] CPUs=8 RealMemory=4000\n"
#define GUESTS "PartitionName=guest Nodes=ALL Default=YES\n"
#define OWNED(range) "PartitionName=foo Nodes=n[" range "] Owner=foo\n"

#define OUTCOME(name) ATTEMPT_END__OUTCOME__##name
#define NODE_CONTROL(name) CONTROL_NODES__ACTION__##name
#define CONTROL(name) CONTROL_JOBS__ACTION__##name

enum {
    ROOT = 0,
    ADA = 1000,         /* In the groups foo and bar. She submits unless another is named. */
    BOB = 1001,         /* In neither. */
    IMAGE_BYTES = 1000, /* Of each part. */
    DAWN = 1000000,     /* The time at which a cluster begins. */
    ALL_MEMORY = -1,
    UNLIMITED = -1,
    NO_ORDER = -1,
    SUCCESS = -1, /* In place of a ControlFailure's cause. */
};

/* A keeper's phases, as far as the scheduler can tell them apart. */
enum phase {
    STARTING, /* Or restoring. */
    RESTORED,
    RUNNING,
    FROZEN,
    WAITING,
    EXAMINING,
    DUMPING,
    STOPPING,
    ENDED,
};

/* What a node knows of its part of an attempt. */
struct attempt {
    uint32_t job, number, share, cpus;
    unsigned node;
    uint32_t image; /* The attempt that it resumes from, or 0. */
    unsigned image_node;
    bool is_anchored;
    enum phase phase;
    bool has_started, gave_up_cpus, has_finding;
    int order;    /* The last Order__Kind other than a signal, or NO_ORDER. */
    Order detail; /* All of that order. */
    uint32_t round, signal, new_limit_s;
    Finding finding;
    AttemptEnd__Outcome outcome;

    /* Tests set these, and its reports then say so. */
    bool refuses, has_belongings, image_needs_host, node_is_at_fault, has_failed_step;
    uint64_t balance;
    int wait_status;
    int64_t run_ms;
};

struct machine {
    GPtrArray *attempts; /* Those that it has not been told to forget. */
    unsigned boots;
    int64_t shunned_until; /* After the scheduler has heard that it is at fault. */
    Drain *drain;          /* As the store has it. */
    bool connected;        /* As far as the scheduler knows. */
    bool cut_off;          /* Messages are lost both ways. */
    bool lags;             /* Its reports stay on their way. */
};

/* A job as the store has it, and what has really become of it. */
struct record {
    uint32_t submission;
    JobStatus *status;
    JobStatus *former;    /* Before the last event that changed it. May be NULL. */
    GPtrArray *parts;     /* The struct attempts that are alive. */
    uint32_t last_to_run; /* The number of an attempt. */
    uint32_t beginnings;  /* Of its script. */
    uint32_t restored;    /* How many parts of its last attempt have been. */
    int64_t began;        /* When it was first launched, or ended without. 0 until then. */
    bool is_unchecked;    /* Its last change has yet to meet the invariants. */
    bool has_displaced;   /* Others, ever. */
    bool has_mishap;      /* Since it last started from the top. */
};

struct cluster {
    struct site *site;
    struct core *core;
    int64_t now;
    struct machine *machines;
    GPtrArray *records;                           /* By job id, from 1. */
    GHashTable *submissions;                      /* By id. */
    GHashTable *usage;                            /* Consumptions. */
    unsigned counts[ACTION_SUBMISSION_ENDED + 1]; /* Of actions, by kind. */
    /* The last job that displaced others in the last event, or 0, and their uint32_t ids. */
    uint32_t claimant;
    GArray *victims;
    GArray *launched; /* The uint32_t ids of the jobs that the last event has started. */
    GQueue reports;   /* On their way to the scheduler. */
    /* Reports arrive only by next_report(), and a part that has not started when an order comes
     * never does. Otherwise it counts as having started just before. */
    bool is_stepped;
};

/* Zeros leave things unsaid. */
struct wish {
    const char *partitions; /* With commas. */
    uint32_t nodes, max_nodes, tasks, tasks_per_node, cpus;
    int64_t memory, memory_per_cpu, seconds;
    const char *nodelist, *exclude, *constraint, *array;
    uint32_t throttle, gpus;
    bool exclusive, hold, no_requeue, no_checkpoint, interactive, resumes_at_limit, by_bob;
    const char *name, *qos, *account;
    const char *user;        /* Somebody else who is in Ada's groups. */
    const char *after;       /* As --dependency spells it, but delays are in seconds. */
    int64_t begin, deadline; /* In seconds from now. */
    uint32_t time_min;
    int32_t nice;
    bool dies; /* With its dependencies. */
};

/* What decides a job's rank, and whom it displaces. */
struct standing {
    const struct partition *partition;
    const struct qos *qos;
};

/* From the text of a configuration. All nodes are up. */
struct cluster *cluster_new(const char *config);
void cleanup_cluster(struct cluster **variable);

/* A new core with what the store has. The caller frees it. */
struct core *cluster_rebuild(const struct cluster *cluster);

/* Restarts the scheduler, with another configuration unless that is NULL. It may leave out only the
 * last nodes. No node is connected afterwards. */
void restart_scheduler(struct cluster *cluster, const char *config);

void perform_actions(struct cluster *cluster);

/* Ticks when the core next asks for it, or at that time. Returns whether more is due by then. */
bool tick_towards(struct cluster *cluster, int64_t time);
void pass_seconds(struct cluster *cluster, int64_t seconds);

/* Likewise, and each job completes as it reaches its time limit. */
void run_for(struct cluster *cluster, int64_t seconds);

/* Users. */

int try_submit(struct cluster *cluster, struct wish wish, uint32_t *id, struct error *err);
uint32_t submit_wish(struct cluster *cluster, struct wish wish);
#define submit(cluster, ...) submit_wish(cluster, (struct wish){ __VA_ARGS__ })
#define submit_owner(cluster, ...) submit(cluster, .partitions = "foo", __VA_ARGS__)

/* What core_try() says. */
JobInfo *try_out_wish(struct cluster *cluster, struct wish wish);
#define try_out(cluster, ...) try_out_wish(cluster, (struct wish){ __VA_ARGS__ })

/* Sets these fields of JobRequest, with commas, as the wish has them. Its user is the job's, and
 * its array names the tasks to change. Returns 0 or a negative errno. */
int update_wish(struct cluster *cluster, bool by_admin, uint32_t id, const char *fields,
                struct wish wish);
#define update(cluster, id, fields, ...)                                                           \
    update_wish(cluster, false, id, fields, (struct wish){ __VA_ARGS__ })
#define update_as_admin(cluster, id, fields, ...)                                                  \
    update_wish(cluster, true, id, fields, (struct wish){ __VA_ARGS__ })

/* tasks may be NULL. A signal is SIGUSR1. Returns SUCCESS or a ControlFailure__Cause. */
int control_as(struct cluster *cluster, uint32_t uid, ControlJobs__Action action, uint32_t id,
               const char *tasks);

/* As Ada, and it must succeed. */
void control(struct cluster *cluster, ControlJobs__Action action, uint32_t id, const char *tasks);

/* Returns 0 or a negative errno. */
int control_nodes_as(struct cluster *cluster, uint32_t uid, ControlNodes__Action action,
                     const char *nodes);
#define control_nodes(cluster, action, nodes)                                                      \
    assert_int_equal(control_nodes_as(cluster, ROOT, NODE_CONTROL(action), nodes), 0)

/* Nodes. */

/* Ignores actions that are not messages to a node. */
void node_deliver(struct cluster *cluster, const struct action *action);

void node_connect(struct cluster *cluster, unsigned node);
void node_disconnect(struct cluster *cluster, unsigned node);

/* Its attempts die, and it is disconnected. */
void node_reboot(struct cluster *cluster, unsigned node, bool keeps_spool);

/* Takes a report of the node, which may never arrive. */
void node_send(struct cluster *cluster, unsigned node, const FromNode *message);
void node_drop_reports(struct cluster *cluster, unsigned node);

/* Hands the core the oldest report of a node that does not lag, and leaves its actions to the
 * caller. Returns whether there was one. */
bool next_report(struct cluster *cluster);

bool node_is_in_touch(const struct cluster *cluster, unsigned node);
bool node_is_heard(const struct cluster *cluster, unsigned node); /* And all it said has arrived. */
bool node_has(const struct cluster *cluster, unsigned node, uint32_t job, uint32_t attempt);

/* Parts. */

/* The part that is alive for this share, or NULL; and the first part, which must be. */
struct attempt *part_of(const struct cluster *cluster, uint32_t job, uint32_t share);
struct attempt *attempt_of(const struct cluster *cluster, uint32_t job);

/* These three leave the reports on their way. */
void attempt_obey(struct cluster *cluster, struct attempt *attempt, const Order *order);
void attempt_report(struct cluster *cluster, const struct attempt *attempt);
void attempt_die(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome);

/* One whose image is anchored is only restored. */
void attempt_start(struct cluster *cluster, struct attempt *attempt);

/* Completes the examination or the dump that it is in, unless it refuses. */
void attempt_save(struct cluster *cluster, struct attempt *attempt);

void attempt_reach_limit(struct cluster *cluster, struct attempt *attempt);

/* Starts it first, if the outcome implies that. */
void attempt_end(struct cluster *cluster, struct attempt *attempt, AttemptEnd__Outcome outcome);

/* Its node could not start it, and is at fault. */
void attempt_refuse(struct cluster *cluster, struct attempt *attempt);

/* All parts of a job at once: each starts, or completes its examination or its dump. */
void start_parts(struct cluster *cluster, uint32_t job);
void save_parts(struct cluster *cluster, uint32_t job);

/* These end the first part, and then the others that have been told to end. A job that is to be
 * CHECKPOINTED is first examined, if it has been told so. */
void end_as(struct cluster *cluster, uint32_t job, AttemptEnd__Outcome outcome);
void finish(struct cluster *cluster, uint32_t job);

/* Questions. */

struct record *record_of(const struct cluster *cluster, uint32_t job);
const JobStatus *status_of(const struct cluster *cluster, uint32_t job); /* As stored. */
const Submission *submission_of(const struct cluster *cluster, uint32_t job);
JobInfo info_of(const struct cluster *cluster, uint32_t job);
uint32_t task_id(const struct cluster *cluster, uint32_t array, uint32_t task);
unsigned count_in_state(const struct cluster *cluster, JobState state);
int64_t limit_of(const struct cluster *cluster, uint32_t job); /* When its attempt reaches it. */

/* The uint32_t ids of the job with this id and, if it names an array, of all its tasks. */
GArray *jobs_named(const struct cluster *cluster, uint32_t named);

struct standing standing_in(const struct cluster *cluster, uint32_t job, const char *partition);
struct standing standing_of(const struct cluster *cluster, uint32_t job); /* Where it last ran. */
bool displaces(const struct cluster *cluster, struct standing claimant, struct standing holder);

/* "n1:2/4/2000 n2:1/2/1000": tasks, CPUs and memory on each node. The caller frees it. */
char *shares_of(const struct cluster *cluster, uint32_t job);

#define assert_state(cluster, job, name)                                                           \
    assert_int_equal(status_of(cluster, job)->state, JOB_STATE__##name)

#define assert_began_at(cluster, job, seconds)                                                     \
    assert_int_equal(status_of(cluster, job)->start_time, DAWN + (seconds)*INT64_C(1000))

#define assert_told(cluster, job, share, kind)                                                     \
    assert_int_equal(part_of(cluster, job, share)->order, ORDER__KIND__##kind)

#define assert_shares(cluster, job, expected) assert_new_string(shares_of(cluster, job), expected)

#define assert_runs_on(cluster, job, expected)                                                     \
    do {                                                                                           \
        const JobStatus *status_ = status_of(cluster, job);                                        \
        assert_int_equal(status_->state, JOB_STATE__RUNNING);                                      \
        assert_new_string(job_node_list(status_), expected);                                       \
    } while (0)

#define assert_waits(cluster, job, why)                                                            \
    assert_string_equal(info_of(cluster, job).reason ?: "it does not wait", why)
