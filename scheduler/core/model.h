/* The core's own picture of the cluster. Only files of the core include this. */
#pragma once

#include <hwloc/bitmap.h>

#include "common/task_set.h"
#include "scheduler/core/core.h"

/* An amount of each resource that nodes have. */
struct room {
    int64_t cpus;
    int64_t memory_mib;
    int32_t gres[MAX_NODE_GRES]; /* gres.h has their order. */
};

/* A job's share of one node. */
struct tenant {
    struct job *job;
    struct room room;
};

struct node {
    const struct site_node *config;
    bool up;
    char *host, *epoch;  /* From its last Hello. */
    GpuMakes *gpu_makes; /* NULL until it has told them. */
    char *trouble;       /* Why it could not start a job, until retry_at. Usually NULL. */
    int64_t retry_at;
    Drain *drain;         /* Usually NULL. */
    struct room free;     /* Negative if the configuration shrank beneath running jobs. */
    GArray *tenants;      /* struct tenant */
    GHashTable *attempts; /* Jobs with a part on it that has not ended, and that share's index. */
    GHashTable *images;   /* Jobs whose image it holds. */
};

/* The jobs that wait for one partition. Bitmaps are sets of node indexes. */
struct queue {
    const struct partition *partition;
    GTree *jobs; /* In the order of service. Held jobs are not in it. */
    hwloc_bitmap_t nodes;
    hwloc_bitmap_t exposed; /* Where its jobs can be displaced. */
    bool displaces_any;
};

struct submission {
    Submission *record;
    struct queue **queues; /* Those of its partitions that still exist. */
    unsigned queue_count;
    hwloc_bitmap_t eligible; /* By --constraint and --exclude. NULL: every node. */
    hwloc_bitmap_t required; /* By --nodelist. NULL: none. */
    GQueue jobs;             /* First those that stand for a set of tasks. */
    GHashTable *by_task;     /* Those that are one task each. NULL until there is one. */
    unsigned unfinished;     /* Jobs that have not ended. */
    unsigned launched;       /* Jobs with an attempt under way. */
    bool has_begun;
};

/* What the last look at a pending job found in its way. */
enum obstacle {
    OBSTACLE_EARLIER_JOBS,
    OBSTACLE_RESOURCES,
    OBSTACLE_NODES_DOWN,
};

struct job {
    struct submission *submission;
    JobStatus *status;     /* All that is durable. Its strings and parts are from malloc. */
    struct task_set tasks; /* What status->array_tasks says. */
    struct queue *queue;   /* Of status->partition, while an attempt is under way. May be NULL. */
    struct room held;      /* Its shares' CPUs and memory, while it is a tenant. */
    GList sibling;         /* In submission->jobs. */
    enum obstacle obstacle;
    unsigned live_parts; /* Its shares that have not ended, while an attempt is under way. */
    /* What its live parts have answered in this round, by share: Findings, or while all are being
     * dumped, AttemptEnds. Nodes repeat them after a restart. Usually NULL. */
    GHashTable *answers;
};

struct core {
    const struct site *site;
    struct node *nodes;
    struct queue *queues;    /* One for each partition, in the site's order. */
    GTree *jobs;             /* By id. */
    GHashTable *submissions; /* By id. */
    GQueue ended;            /* Oldest first. */
    GHashTable *respelled;   /* Jobs whose tasks have changed in this event. */
    GTree *frozen;           /* Jobs, in the order of service. */
    uint32_t last_id;
    int64_t now; /* Of the last dispatch. */
    GArray *actions;
};

static inline int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static inline struct room room_add(struct room a, struct room b)
{
    a.cpus += b.cpus;
    a.memory_mib += b.memory_mib;
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        a.gres[i] += b.gres[i];
    return a;
}

static inline struct room room_subtract(struct room a, struct room b)
{
    a.cpus -= b.cpus;
    a.memory_mib -= b.memory_mib;
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        a.gres[i] -= b.gres[i];
    return a;
}

static inline bool room_holds(struct room room, struct room need)
{
    if (room.cpus < need.cpus || room.memory_mib < need.memory_mib)
        return false;
    int lacks = 0; /* Without a branch, the loop becomes a few vector instructions. */
    for (unsigned i = 0; i < MAX_NODE_GRES; i++)
        lacks |= room.gres[i] < need.gres[i];
    return !lacks;
}

static inline struct room node_size(const struct node *node)
{
    const struct site_node *config = node->config;
    struct room size = { .cpus = config->cpus, .memory_mib = (int64_t)config->memory_mib };
    for (unsigned i = 0; i < config->gres_count; i++)
        size.gres[i] = (int32_t)config->gres[i].count;
    return size;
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
