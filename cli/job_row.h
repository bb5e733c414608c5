/* One line of a listing of jobs, and the facts about it that all commands agree on. */
#pragma once

#include <stdbool.h>

#include "common/wire/job.pb-c.h"

struct job_row {
    const JobInfo *job;
    int64_t now;
    const char *cluster; /* Its name. May be NULL. */
    /* A row may stand for fewer tasks of an array than its job does. */
    const char *tasks; /* Several tasks, or NULL. */
    uint32_t task;
    bool is_task; /* It is the one task above. */
};

struct job_row job_row_of(const JobInfo *job, int64_t now);

/* By submission, then by index, with an array's waiting tasks last. Takes two rows. */
int job_row_compare(const void *a, const void *b);

/* A state as Slurm names it. Some are known only so that filters may name them. */
struct shown_state {
    const char *name;
    const char *code;
};

/* Ends with a state that has no name. */
extern const struct shown_state shown_states[];

/* A parked job is SUSPENDED in the queue and PENDING in the accounts: workflow engines that read
 * the one give up on a job that is pending again, and those that read the other on one that is
 * suspended. */
const struct shown_state *job_queue_state(const JobInfo *job);
const struct shown_state *job_account_state(const JobInfo *job);

const char *job_reason(const JobInfo *job); /* One word; "None" if there is none. */

/* Whether it holds its shares, or held them when it ended. */
bool job_is_placed(const JobInfo *job);

bool job_has_attempt(const JobInfo *job); /* It neither waits nor has ended. */

/* What it holds if it is placed, and otherwise what it asks for. */
struct job_totals {
    uint64_t nodes, tasks, cpus, memory_mib;
};

struct job_totals job_totals(const JobInfo *job);

/* What it asks for on a node. The memory is for each CPU if it is reckoned so. */
uint64_t job_min_cpus(const JobInfo *job);
uint64_t job_min_memory_mib(const JobInfo *job);

/* The wait status of the worst of the steps that came with it. */
int job_worst_step_status(const JobInfo *job);

/* These are instants, or 0 if there is none. In the queue a job that has yet to start has its
 * expected start, and the end of any that has yet to end is its time limit. */
int64_t job_start_ms(const JobInfo *job);
int64_t job_queue_start_ms(const struct job_row *row);
int64_t job_end_ms(const struct job_row *row);

uint64_t job_seconds_used(const struct job_row *row);
uint64_t job_seconds_parked(const struct job_row *row);  /* Since its start, without running. */
uint64_t job_seconds_in_line(const struct job_row *row); /* From being eligible to its start. */
uint64_t job_seconds_left(const struct job_row *row);    /* For a job that has a limit. */
