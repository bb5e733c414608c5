/* The texts about a job that squeue, sacct and scontrol have in common. Each takes a struct
 * job_row. */
#pragma once

#include "cli/job_row.h"
#include "cli/slurm/time_text.h"
#include "cli/table.h"

field_text job_text_id;         /* "7", "7_3" or "7_[4-9%2]" */
field_text job_text_raw_id;     /* A task's own number. */
field_text job_text_array_id;   /* The id that sbatch printed. */
field_text job_text_array_task; /* "3" or "4-9%2" */
field_text job_text_name;
field_text job_text_user;
field_text job_text_uid;
field_text job_text_group;
field_text job_text_gid;
field_text job_text_account;
field_text job_text_qos;
field_text job_text_priority; /* 0 unless it waits. */
field_text job_text_nice;
field_text job_text_dependency; /* "afterok:7(unfulfilled)": those that it still waits for. */
field_text job_text_expected_nodes;
field_text job_text_comment;
field_text job_text_wckey;
field_text job_text_cluster;
field_text job_text_partition; /* Its own once it is placed; before that, all that it may use. */
field_text job_text_state;     /* As in the queue. */
field_text job_text_reason;
field_text job_text_note;
field_text job_text_exit_code; /* "CODE:SIGNAL" */
field_text job_text_restarts;
field_text job_text_checkpoints;
field_text job_text_requeue;
field_text job_text_submit_time;
field_text job_text_submit_host;

field_text job_text_node_list;       /* Empty unless it is placed. */
field_text job_text_accounted_nodes; /* "None assigned" unless it is. */
field_text job_text_batch_host;
field_text job_text_nodes;
field_text job_text_tasks;
field_text job_text_cpus;
field_text job_text_cpus_per_task;
field_text job_text_min_cpus;   /* On a node. */
field_text job_text_min_memory; /* For each CPU if it is reckoned so, else on a node. */
field_text job_text_resources;  /* "cpu=2,mem=1G,node=1,billing=2" */
field_text job_text_allocated;  /* The same with the GPUs that it got, if it is placed. */
field_text job_text_features;
field_text job_text_oversubscribe;

/* "gres/gpu:2", or NULL if the job did not ask in that way. */
field_text job_text_tres_per_node;
field_text job_text_tres_per_job;
field_text job_text_tres_per_task;
field_text job_text_cpus_per_tres;
field_text job_text_memory_per_tres;

field_text job_text_command;
field_text job_text_work_dir;
field_text job_text_stdin;
field_text job_text_stdout;
field_text job_text_stderr;

/* As a fraction of the highest that Slurm has. */
const char *cell_normalized_priority(struct cell *cell, uint32_t priority);

const char *cell_node_count(struct cell *cell, const char *host_list);
const char *cell_wait_status(struct cell *cell, int status); /* "CODE:SIGNAL" */

static inline const JobInfo *job_of(const void *row)
{
    return ((const struct job_row *)row)->job;
}

static inline const JobRequest *request_of(const void *row)
{
    return job_of(row)->submission->request;
}

static inline const JobStatus *status_of(const void *row)
{
    return job_of(row)->status;
}
