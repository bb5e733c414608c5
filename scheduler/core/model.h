/* The core's own picture of the cluster. Only files of the core include this. */
#pragma once

#include <hwloc/bitmap.h>

#include "common/task_set.h"
#include "scheduler/core/core.h"
#include "scheduler/core/room.h"

#define NEVER INT64_MAX

/* How long a job without a time limit is taken to run: longer than any limit. */
#define UNLIMITED_MS (INT64_C(1) << 43)

/* So that a job's id fits beside its submission's in a place in line. */
#define MAX_JOB_ID INT32_MAX

/* A job's share of one node. */
struct tenant {
    struct job *job;
    int64_t end; /* By its time limit. */
    struct room room;
};

/* Those from site->node_count on are no machines, but the limits of each QOS: see quota.h. */
struct node {
    struct room size;
    struct room free; /* Negative if the configuration shrank beneath running jobs. */
    GArray *tenants;  /* struct tenant, the first to end first. */
    GArray *claims;   /* struct claim, likewise. */
    unsigned frozen;  /* How many of its tenants are. */
    unsigned index;
    unsigned kind;        /* The same for nodes with the same hardware. */
    unsigned weight_rank; /* How many lower weights there are. */
    const struct site_node *config;
    GPtrArray *districts, *queues; /* That it is in. */
    bool is_touched;               /* The views have yet to hear of a change. */
    bool is_disturbed;             /* Of one that may help a job, though no room has grown. */

    bool up;
    char *host, *epoch;  /* From its last Hello. */
    GpuMakes *gpu_makes; /* NULL until it has told them. */
    char *trouble;       /* Why it could not start a job, until retry_at. Usually NULL. */
    int64_t retry_at;
    Drain *drain;         /* Usually NULL. */
    GHashTable *attempts; /* Jobs with a part on it that has not ended, and that share's index. */
    GHashTable *images;   /* Jobs whose image it holds. */
};

/* The nodes that a request's --nodelist, --exclude and --constraint stand for. Submissions that
 * spell them alike share one. Bitmaps are sets of node indexes. */
struct filter {
    char *key;
    unsigned uses;
    hwloc_bitmap_t eligible; /* NULL: every node. */
    hwloc_bitmap_t required; /* NULL: none. */
};

/* What only arrays have. */
struct array {
    GHashTable *by_task; /* The jobs that are one task each. */
    GTree *ready;        /* With a throttle: the jobs that nothing else holds back. */
    GPtrArray *in_line;  /* Those of them that stand in line. */
};

struct submission {
    Submission *record;    /* NULL while its job is dormant. */
    struct queue **queues; /* For those of its partitions that still exist. */
    struct queue *only_queue;
    struct filter *filter; /* NULL if it may have any node. */
    struct array *array;   /* NULL unless it is one. */
    struct association *association;
    GQueue jobs; /* First those that stand for a set of tasks. */
    uint32_t id, uid;
    uint64_t name_hash; /* With the next two, for namesakes.h. */
    struct submission *older, *younger;
    int32_t nice;
    uint32_t priority; /* 0 unless an admin has fixed it. */
    unsigned queue_count;
    unsigned unfinished; /* Jobs that have not ended. */
    unsigned unstarted;  /* Those of them that have never been launched. */
    unsigned launched;   /* Jobs with an attempt under way. */
    bool has_begun, is_singleton;
};

/* Among queues of one rank, jobs are served by priority and then by place. */
struct turn {
    int64_t priority;
    uint64_t place; /* No two jobs have the same. */
};

struct job {
    struct submission *submission;
    /* All that is durable. Its strings and parts are from malloc. NULL while it is dormant. */
    JobStatus *status;
    struct packed_job *packed; /* See dormancy.h. */
    struct task_set tasks;     /* What status->array_tasks says. */
    GList sibling;             /* In submission->jobs. */
    uint64_t place;
    int64_t alarm; /* When it next needs a look although nothing has happened, or 0. */
    uint32_t id;
    unsigned live_parts; /* Its shares that have not ended, while an attempt is under way. */
    struct queue *queue; /* Of status->partition, while an attempt is under way. May be NULL. */
    /* What its live parts have answered in this round, by share: Findings, or while all are being
     * dumped, AttemptEnds. Nodes repeat them after a restart. Usually NULL. */
    GHashTable *answers;
    /* While it stands in line, one for each of submission->queues; NULL where it cannot run. */
    struct shape **shapes;
    union {
        struct { /* While it is pending. */
            struct shape *only_shape;
            int64_t eligible_time;
            int64_t merit; /* The part of its priority that is the same in each queue. */
        };
        struct { /* While it is a tenant. */
            struct {
                int64_t cpus, memory_mib;
            } held;
            int64_t end;
        };
    };
};

struct core {
    const struct site *site;
    int64_t now; /* Of the last event. */
    uint32_t last_id;
    bool is_restoring;
    bool is_expiring; /* The last tick left jobs that it should have let go of. */
    GArray *actions;

    struct node *nodes;
    unsigned node_count; /* With the quotas. */
    unsigned nodes_down, kind_count;
    int64_t *first_ends; /* Of each node's first tenant, or NEVER. */
    int64_t next_retry;  /* No later than that of any node in trouble. */
    GPtrArray *touched;  /* Nodes. */
    GPtrArray *views;
    struct view *free, *usable; /* Two of them: what is free, and what would be without jobs. */

    struct district *districts; /* One for each partition, in the site's order. */
    GPtrArray *queues;
    GPtrArray *awake;    /* Queues in which a job may be able to start. */
    uint64_t generation; /* Goes up whenever that may have become so. */
    unsigned jobs_in_line;
    struct planner *planner;

    int64_t all_cpus;
    uint32_t top_partition_factor, top_qos_priority;
    struct fair_share *fair_share;
    struct reckoning {
        int64_t time;    /* For which priorities hold. */
        uint32_t behind; /* Jobs from this id on have those of the time before. 0: none. */
    } reckoning;

    GTree *jobs;             /* By id. */
    GHashTable *submissions; /* By id. */
    GTree *filters;          /* By key. */
    GHashTable *namesakes;
    GHashTable *dependents; /* By the id that they wait for. */
    GTree *alarms;          /* Jobs. */
    GTree *frozen;          /* Jobs, by place. */
    GQueue ended;           /* Oldest first. */
    GQueue *drowsy;         /* Ids of jobs that may fall dormant. */
    GArray *doomed;         /* Ids of jobs that are to die with their dependencies. */
    GHashTable *respelled;  /* Jobs whose tasks have changed in this event. */
    GHashTable *throttled;  /* Ids of submissions whose throttles may have opened or closed. */
};

static inline int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline bool turn_precedes(struct turn a, struct turn b)
{
    return a.priority != b.priority ? a.priority > b.priority : a.place < b.place;
}

static inline struct room node_size(const struct node *node)
{
    return node->size;
}

static inline bool node_takes_jobs(const struct node *node)
{
    return node->up && !node->trouble && !node->drain;
}

static inline struct tenant node_tenant(const struct node *node, unsigned index)
{
    return g_array_index(node->tenants, struct tenant, index);
}

/* Returns NULL if the configuration has no such node. */
static inline struct node *node_named(const struct core *core, const char *name)
{
    const struct site_node *config = site_find_node(core->site, name);
    return config ? &core->nodes[config->index] : NULL;
}

static inline void cleanup_bitmap(hwloc_bitmap_t *bitmap)
{
    hwloc_bitmap_free(*bitmap);
}
