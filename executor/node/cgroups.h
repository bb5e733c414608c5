/* An executor's cgroups, all beneath the one that it was started in:
 *
 *   sublet-NODE-ID/job-JOB.ATTEMPT    a job's limits
 *   sublet-NODE-ID/dumps              CRIU while it dumps, with the page cache that it fills
 *   sublet-NODE-ID/daemon             the executor and its keepers, on a host with only v2
 *
 * Jobs are tracked, frozen and killed in the v2 tree. The controllers of memory, CPUs, processes
 * and devices may be in that tree too, or in v1 hierarchies of their own. Functions that take
 * cgroups accept NULL, for a node that has none, and then do nothing. */
#pragma once

#include <glib.h>

#include "executor/node/spool.h"

struct cgroups;

/* Makes them, or finds again those that the spool lists. Appends a sentence to `shortcomings` for
 * each limit that cannot be enforced, and returns NULL if there is no cgroup to be had at all. */
struct cgroups *cgroups_open(const struct spool *spool, const char *node, GPtrArray *shortcomings);

/* Kills whatever is in the cgroups that the spool lists, and removes them. */
int cgroups_remove_all(const struct spool *spool, struct error *err);

/* The caller frees these two with message_free(). */
CgroupPaths *cgroups_job_paths(const struct cgroups *cgroups, const AttemptId *id);
CgroupPaths *cgroups_dump_paths(const struct cgroups *cgroups);

/* Spares the next job some work. Only v1 lets a cgroup be renamed. */
void cgroups_make_spare(const struct cgroups *cgroups);

int cgroups_add_job(const struct cgroups *cgroups, const AttemptId *id, const char *cpus,
                    uint64_t memory_mib, struct error *err);

/* These two are for a job that has been added, before its paths are asked for. The first limits its
 * processes and threads, by its part of the node's CPUs. */
int cgroups_limit_tasks(const struct cgroups *cgroups, const AttemptId *id,
                        const JobContext *context, unsigned cpus, unsigned node_cpus,
                        struct error *err);
int cgroups_fence_job(const struct cgroups *cgroups, const AttemptId *id, const GArray *forbidden,
                      struct error *err);

/* The bytes that limits above the executor, such as a container's, leave to all its jobs. */
uint64_t cgroups_memory_capacity(const struct cgroups *cgroups);

bool cgroups_limit_memory(const struct cgroups *cgroups);
bool cgroups_can_fence(const struct cgroups *cgroups);

int cgroups_move_job(const struct cgroups *cgroups, const AttemptId *id, const char *cpus,
                     struct error *err);

/* Brings down a limit that was set high for the start. */
int cgroups_lower_memory(const struct cgroups *cgroups, const AttemptId *id, uint64_t memory_mib,
                         struct error *err);

int cgroups_raise_memory(const struct cgroups *cgroups, const AttemptId *id, uint64_t memory_mib,
                         struct error *err);

void cgroups_freeze_job(const struct cgroups *cgroups, const AttemptId *id);

/* Memory that the kernel could not simply drop, in MiB. UINT32_MAX if that cannot be told. */
uint64_t cgroups_job_memory(const struct cgroups *cgroups, const AttemptId *id);

/* The most that a job has been seen to have, in bytes. */
struct memory_marks {
    uint64_t held, cached;
};

void cgroups_mark_memory(const struct cgroups *cgroups, const AttemptId *id,
                         struct memory_marks *marks);

/* The kernel's own peak counts the page cache. This takes that off, but gives no less than the job
 * was seen to hold. */
uint64_t memory_marks_peak(const struct memory_marks *marks, uint64_t kernel_peak);

/* Raises the CPU time of `end` to what the cgroup has counted, and sets the kernel's peak. */
void cgroups_read_usage(const struct cgroups *cgroups, AttemptEnd *end);

/* Returns false if processes are still there. They have then been sent SIGKILL. */
bool cgroups_remove_job(const struct cgroups *cgroups, const AttemptId *id);
