/* A site: its nodes, partitions, accounts and QOS, as the configuration gives them. It never
 * changes once read. Lists of strings end with NULL and are never NULL themselves. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define ROOT_ACCOUNT "root"
#define NORMAL_QOS "normal"

/* What happens to a partition's jobs when they are displaced. */
enum preempt_mode {
    PREEMPT_OFF,
    PREEMPT_CHECKPOINT,
    PREEMPT_REQUEUE,
    PREEMPT_CANCEL,
    PREEMPT_SUSPEND,
};

enum {
    MAX_NODE_GRES = 8,
    MAX_GRES_COUNT = 1000 * 1000 * 1000, /* On a node, of all types of a name together. */
};

/* A node's GPUs, or another countable resource, of one type. */
struct site_gres {
    char *name;
    char *type; /* May be NULL. */
    uint64_t count;
    char **files; /* None, or one device file for each of `count`. */
};

struct site_node {
    char *name;
    unsigned index; /* In site.nodes. */
    uint32_t cpus, sockets, cores_per_socket, threads_per_core;
    uint32_t cpus_per_core; /* 1 if `cpus` counts cores or sockets, not threads. */
    uint64_t memory_mib;
    uint64_t tmp_disk_mib;
    uint32_t weight; /* Lighter nodes are used first. */
    char **features;
    struct site_gres *gres; /* In the order of Gres=. No two have the same name and type. */
    unsigned gres_count;    /* At most MAX_NODE_GRES. */
};

/* A limit or default of 0 means that there is none. The site's defaults have been applied. */
struct partition {
    char *name;
    unsigned index;  /* In site.partitions. */
    unsigned *nodes; /* Indexes into site.nodes, ascending. */
    unsigned node_count;
    bool up;
    char **owners;       /* Unix groups. */
    char **allow_groups; /* With no owners either: everybody. */
    uint32_t priority_tier;
    uint32_t priority_factor; /* PriorityJobFactor */
    enum preempt_mode preempt_mode;
    uint32_t grace_time_s; /* For a job that is displaced and not checkpointed. */
    uint32_t max_time_s, default_time_s;
    uint32_t max_nodes;
    uint64_t default_memory_per_cpu_mib, default_memory_per_node_mib; /* At most one is set. */
    uint64_t max_memory_per_cpu_mib, max_memory_per_node_mib;
    uint32_t default_cpus_per_gpu;
    uint64_t default_memory_per_gpu_mib;
};

/* The most that all running jobs of a QOS may hold together. 0: no limit. */
struct qos_limits {
    uint32_t cpus, gpus, nodes, jobs;
    uint64_t memory_mib;
};

struct qos {
    char *name;
    unsigned index; /* In site.qoses. */
    uint32_t priority;
    double usage_factor; /* For fair share. */
    char **allow_groups; /* None: everybody. */
    bool *preempts;      /* By index. All false without PreemptType=preempt/qos. */
    unsigned level;      /* Above that of every QOS that it preempts. 0 if there is none. */
    struct qos_limits limits;
};

struct account {
    char *name;
    unsigned index;               /* In site.accounts, and above its parent's. */
    unsigned position;            /* Of its line among the accounts of the file. */
    const struct account *parent; /* NULL for root. */
    uint32_t shares;              /* At least 1. */
    char **users, **groups;       /* Its members. */
};

struct priority_rules {
    uint32_t age, fair_share, size, partition, qos; /* Weights. */
    bool favors_small;
    uint32_t max_age_s;   /* At least 1, as is period_s. */
    uint32_t half_life_s; /* 0: usage never decays. */
    uint32_t period_s;    /* The longest time between two reckonings of all priorities. */
};

struct site {
    char *cluster_name;
    struct site_node *nodes; /* In natural order of their names: n2 before n10. */
    unsigned node_count;
    struct partition *partitions; /* In the order of the file. */
    unsigned partition_count;
    const struct partition *default_partition; /* May be NULL. */
    bool preempt_by_tier;                      /* PreemptType=preempt/partition_prio */
    bool preempt_by_qos;                       /* PreemptType=preempt/qos */
    struct qos *qoses;                         /* The first is "normal", which every site has. */
    unsigned qos_count;
    struct account *accounts; /* The first is "root", likewise. */
    unsigned account_count;
    struct priority_rules priority;
    bool backfills;                /* Unless SchedulerType=sched/builtin. */
    bool kills_invalid_dependents; /* DependencyParameters=kill_invalid_depend */
    uint32_t kill_wait_s;          /* Between SIGTERM and SIGKILL. */
    uint32_t preempt_exempt_s;   /* How long jobs run before REQUEUE or CANCEL may displace them. */
    uint32_t reclaim_deadline_s; /* How long guests may keep an owner from its memory. */
    uint64_t image_cap_mib;      /* For the images in each node's spool. 0: none. */
    uint64_t default_memory_per_cpu_mib, default_memory_per_node_mib; /* Partitions have theirs. */
    uint32_t min_job_age_s;  /* How long squeue still knows a job that ended. */
    uint32_t max_array_size; /* Task indexes lie below it. */
    uint32_t max_job_count;  /* Records in the queue; an array is one. */
    char *mail_program;      /* Takes sendmail's arguments. */
    GHashTable *nodes_by_name, *partitions_by_name, *qoses_by_name, *accounts_by_name;
    GHashTable *accounts_by_user, *accounts_by_group; /* To a GPtrArray of accounts. */
};

/* Reads a configuration. An error names its file and line. The caller frees the site. */
int site_load(const char *path, struct site **out, struct error *err);

/* The same from text in memory, whose errors and Include lines are relative to `path`. */
int site_parse(const char *path, const char *text, struct site **out, struct error *err);

void site_free(struct site *site); /* Accepts NULL. */

/* These return NULL for an unknown name. Letter case does not count in a QOS's or an account's. */
const struct site_node *site_find_node(const struct site *site, const char *name);
const struct partition *site_find_partition(const struct site *site, const char *name);
const struct qos *site_find_qos(const struct site *site, const char *name);
const struct account *site_find_account(const struct site *site, const char *name);

const char *preempt_mode_name(enum preempt_mode mode); /* As the configuration spells it. */
