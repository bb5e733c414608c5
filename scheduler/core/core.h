/* The scheduler's decisions. The core is handed an event and the time, and answers with actions.
 * It touches no socket, disk or clock, so that tests replay exact histories. Times are Unix
 * milliseconds; nodes are indexes into the site. */
#pragma once

#include <glib.h>

#include "common/wire/client.pb-c.h"
#include "common/wire/node.pb-c.h"
#include "partitions/site.h"

struct core;

/* Borrows the site. Job ids go on from last_id. */
struct core *core_new(const struct site *site, uint32_t last_id);
void core_free(struct core *core);

/* Recovery, before any event and in this order. The core takes the messages of submissions and
 * jobs. A submission comes before its jobs, and jobs that have ended come in the order in which
 * they did. */
void core_restore_usage(struct core *core, const Consumption *consumption);
void core_restore_begin(struct core *core, int64_t now);
void core_restore_submission(struct core *core, Submission *record);
void core_restore_job(struct core *core, uint32_t submission, JobStatus *status,
                      const StoredJob *stored); /* The two as they were packed, or NULL. */
void core_restore_drain(struct core *core, unsigned node, Drain *drain); /* Takes it too. */
void core_restore_done(struct core *core, int64_t now);

/* Events. Jobs start only once the actions are taken, so those of one instant may come together. */

struct submitter {
    uint32_t uid, gid;
    const char *user, *group;
    const char *const *groups; /* Names, ending with NULL. */
    bool is_admin;
    /* For each id that the request's dependencies name, a GPtrArray of the JobStatus of jobs under
     * it that have ended, since the core may have let go of them. It has the one that ended worst,
     * and for AFTERCORR or a single task, all. May be NULL. */
    GHashTable *ended;
};

/* Refuses a request that can never run. Copies what it keeps. */
int core_submit(struct core *core, int64_t now, const struct submitter *submitter,
                const JobRequest *request, uint32_t *id, struct error *err);

/* Says how the job would fare, with its obstacle and expected start, and queues nothing. The caller
 * frees the message. Returns NULL if the request would be refused. */
JobInfo *core_try(struct core *core, int64_t now, const struct submitter *submitter,
                  const JobRequest *request, struct error *err);

struct caller {
    uint32_t uid;
    bool is_admin;
};

/* Applies the request to each of its selectors. Returns the ControlFailures; the caller unrefs it.
 */
GPtrArray *core_control(struct core *core, int64_t now, struct caller caller,
                        const ControlJobs *request);

/* The submitter is the job's user, but is_admin tells of the caller, who must be one of the two.
 * A refusal changes nothing. */
int core_update(struct core *core, int64_t now, const struct submitter *submitter,
                const UpdateJob *update, struct error *err);

/* Changes all of the nodes or none. The caller must be an admin. */
int core_control_nodes(struct core *core, int64_t now, struct caller caller,
                       const ControlNodes *request, struct error *err);

void core_node_up(struct core *core, int64_t now, unsigned node, const Hello *hello);
void core_node_gpus(struct core *core, int64_t now, unsigned node, const GpuMakes *makes);
void core_node_down(struct core *core, int64_t now, unsigned node);
void core_attempt_started(struct core *core, int64_t now, unsigned node, const AttemptId *id);
void core_attempt_found(struct core *core, int64_t now, unsigned node,
                        const AttemptFinding *report);
void core_attempt_ended(struct core *core, int64_t now, unsigned node, const AttemptEnd *end);

/* Does what is due by the clock, a bounded amount at a time. It also lets go of jobs that ended
 * MinJobAge ago, and while that is cheap, reckons priorities ahead of time. */
void core_tick(struct core *core, int64_t now);

/* When something is next due, or INT64_MAX. */
int64_t core_next_tick(const struct core *core);

/* Actions. Whatever leaves the scheduler must wait until the records before it are durable. */

enum action_kind {
    ACTION_RECORD_JOB,
    ACTION_RECORD_SUBMISSION, /* The job's, which has been updated. */
    ACTION_RECORD_NODE,       /* Its Drain has come, changed or gone. */
    ACTION_RECORD_USAGE,
    ACTION_LAUNCH,
    ACTION_ORDER,
    ACTION_FORGET,
    /* News, for whoever wants to be told. */
    ACTION_JOB_BEGAN,
    ACTION_JOB_REQUEUED,
    ACTION_JOB_ENDED,
    ACTION_SUBMISSION_BEGAN,
    ACTION_SUBMISSION_ENDED,
};

struct action {
    enum action_kind kind;
    uint32_t job;
    uint32_t association; /* For RECORD_USAGE. */
    /* For LAUNCH, ORDER and FORGET; the first for RECORD_NODE too. */
    unsigned node;
    uint32_t attempt;
    uint32_t share; /* Which of the job's is on that node. */
    /* For ORDER: all but its id and `why`, which is the job's note if the flag is set. */
    Order order;
    bool explains;
    bool is_patient; /* For LAUNCH. */
};

/* Starts what can start, and returns the struct actions that events have led to since the last
 * call. The caller unrefs it. */
GArray *core_take_actions(struct core *core);

/* Questions. What they fill in is borrowed until the next event. */

/* Ends those loans sooner, so that a long listing takes no memory. */
void core_rest(const struct core *core);

bool core_describe_job(const struct core *core, uint32_t id, JobInfo *out);

/* Appends the PriorityFactors of a job that stands in line. */
void core_describe_factors(const struct core *core, uint32_t id, GArray *factors);

/* Returns NULL unless the job stands in line. The caller frees it. */
Obstacle *core_find_obstacle(struct core *core, uint32_t id);

struct forecast {
    int64_t start;
    char *nodes;
};

/* Works out, with a bounded effort, when waiting jobs will start: these uint32_t ids, or if that is
 * NULL, any. Returns a struct forecast by id for those that it can tell; the caller unrefs it. */
GHashTable *core_forecast(struct core *core, int64_t now, const GArray *ids);

/* FairShares, as ListShares gives them. The caller unrefs it. */
GPtrArray *core_list_shares(const struct core *core, int64_t now);

void core_describe_usage(const struct core *core, uint32_t index, Consumption *out);

/* Adds the totals of its request to a job that the core has let go of, if it has no shares. */
void core_add_totals(struct core *core, JobInfo *job);

/* The submission that the id names, or else that of the job with this id. May return NULL. */
const Submission *core_find_submission(const struct core *core, uint32_t id);

/* The lowest id of a job above `after`, or 0. */
uint32_t core_next_job(const struct core *core, uint32_t after);

/* Enough of a job to tell whether it is wanted. */
struct job_entry {
    uint32_t id, uid;
    bool has_ended;
    const struct job *job;
};

/* Fills in those with the lowest ids above `after`, and returns how many. */
size_t core_next_jobs(const struct core *core, uint32_t after, struct job_entry *entries,
                      size_t most);

/* Appends what core_describe_job() gives, packed. For most waiting jobs that is far quicker. */
void core_pack_job(const struct core *core, const struct job_entry *entry, ProtobufCBuffer *out);

/* Appends the uint32_t ids of the job with this id and, if it names an array, of all its tasks. */
void core_jobs_named(const struct core *core, uint32_t id, GArray *ids);

bool core_submission_is_active(const struct core *core, uint32_t id);

/* Fills in what changes: up, host, drain, images, and the CPUs and memory that are allocated. */
void core_describe_node(const struct core *core, unsigned node, NodeInfo *out);

/* How much jobs hold of one of the node's struct site_gres. */
uint64_t core_allocated_gres(const struct core *core, unsigned node, unsigned index);
