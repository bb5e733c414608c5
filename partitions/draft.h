/* What the lines of a configuration say, before they are checked against one another. Strings are
 * borrowed from the reading. A list is its text, with commas, and NULL if it was not given. */
#pragma once

#include "partitions/settings.h"
#include "partitions/site.h"

/* A default or a limit. At most one of its sizes is not 0. */
struct memory_rule {
    bool given;
    bool inherited; /* From PartitionName=DEFAULT. */
    uint64_t per_cpu_mib, per_node_mib;
};

struct preempt_choice {
    bool given;
    enum preempt_mode mode;
};

struct gpu_default {
    bool given;
    uint64_t amount;
};

/* What a partition takes from the site unless it says otherwise. */
struct partition_rules {
    struct preempt_choice preempt;
    struct memory_rule default_memory, max_memory;
    struct gpu_default cpus_per_gpu, memory_per_gpu;
};

struct optional_count {
    bool given;
    uint32_t count;
};

enum preempt_type {
    PREEMPT_BY_NOTHING,
    PREEMPT_BY_TIER,
    PREEMPT_BY_QOS,
};

struct priority_draft {
    bool multifactor, favors_small;
    struct optional_count age, fair_share, size, partition, qos;
    uint32_t max_age_s, half_life_s, period_s;
};

struct site_draft {
    const char *cluster_name, *mail_program, *gres_types;
    enum preempt_type preempt_type;
    struct priority_draft priority;
    bool backfills;
    bool kills_by_dependency_parameters, kills_by_scheduler_parameters; /* kill_invalid_depend */
    uint32_t kill_wait_s, min_job_age_s, max_array_size, max_job_count;
    uint32_t preempt_exempt_s, reclaim_deadline_s;
    uint64_t image_cap_mib;
    struct partition_rules rules;
};

/* A count or size of 0 was not given. */
struct node_draft {
    struct setting names;
    uint32_t cpus, boards, sockets_per_board, cores_per_socket, threads_per_core, weight;
    uint64_t memory_mib, tmp_disk_mib;
    const char *features;
    struct setting gres;
};

/* A line of gres.conf. Without `nodes` it is for each node that has the resource. */
struct gres_draft {
    struct origin origin;
    struct setting nodes, files;
    const char *name, *type;
    uint64_t count;
};

struct node_set_draft {
    struct setting name, nodes, feature; /* One that was not given has no value. */
};

struct partition_draft {
    struct setting name, nodes;
    bool is_default, up;
    const char *owners, *allow_groups;
    uint32_t priority_tier, priority_factor;
    struct optional_count old_priority; /* Overrides both, as in Slurm. */
    uint32_t grace_time_s, max_time_s, default_time_s, max_nodes;
    struct partition_rules rules;
};

/* In these two the name comes first, so that a table of names leads to the drafts. */
struct account_draft {
    struct setting name, parent;
    unsigned position;
    uint32_t shares;
    const char *users, *groups;
};

struct qos_draft {
    struct setting name, preempt;
    uint32_t priority;
    double usage_factor;
    const char *allow_groups;
    struct qos_limits limits;
};
