/* One attempt, from its start to its end, as its keeper sees it.
 *
 *   STARTING ────────────────────────┐            ┌─► SAVING ─► (checkpointed)
 *                                    ├─► RUNNING ─┤    ▲ │ ▲ ▼
 *   RESTORING ► RESTORED ► RESUMING ─┘    ▲   ▼   │    │ ▼ LOITERING
 *                                       FROZEN,   │  WAITING ─► FROZEN, RUNNING or on
 *                                       PAUSED    └─► WARNED ─► STOPPING
 *
 * Any of these functions may end the attempt. That kills what is left of the job, leaves an
 * AttemptEnd in the attempt's folder, and exits. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "checkpoint/checkpoint.h"
#include "executor/keeper/ceiling.h"
#include "executor/keeper/executor_link.h"

enum phase {
    STARTING,
    RESTORING,
    RESTORED, /* It waits for its parts on other nodes. */
    RESUMING,
    RUNNING,
    PAUSED, /* At its ceiling. */
    FROZEN,
    WAITING,   /* Frozen, for the answer to a Finding. */
    SAVING,    /* It is being examined or dumped. */
    LOITERING, /* It runs for a moment, to get out of a state in which it cannot be dumped. */
    WARNED,
    STOPPING
};

struct custody {
    Assignment *assignment;
    struct executor_link link;
    int folder_fd, end_fd;
    enum phase phase;
    int report_fd; /* What the phase waits on: the agent's start, or a worker. May be -1. */
    pid_t agent;
    bool agent_has_ended;
    int wait_status;
    int64_t running_since; /* On the steady clock, as are the next three; 0 if not yet or never. */
    int64_t ran_until;
    int64_t phase_deadline;
    int64_t saving_since;
    int64_t loiter_ms;
    unsigned examinations;
    bool refills_gpus; /* It is then RESUMING for as long as that takes. */
    bool was_warned, was_out_of_memory, is_at_limit;
    bool stops_paused; /* While STOPPING: it is at its ceiling. */
    uint32_t grace_s;  /* While FROZEN: what it gets if that lasts too long. */
    bool has_grace;    /* While WARNED: the site has promised it the time. */
    Order *saving;     /* The last EXAMINE or CHECKPOINT, until the job runs on. */
    Order *postponed;  /* One that came before it had resumed. */
    Finding *finding;  /* While RESTORED or WAITING. */
    struct ceiling ceiling;
    struct kept_sockets kept;
    AttemptEnd__Outcome stop_outcome;
    AttemptEnd end; /* As far as it is known. */
};

/* The working folder is the attempt's. The first of these comes before there is a job. */
int custody_prepare(struct custody *custody, struct error *err);
void custody_begin(struct custody *custody, Assignment *assignment);

void custody_obey(struct custody *custody, const Order *order);
void custody_read_report(struct custody *custody);
void custody_reap(struct custody *custody);

/* Tells the executor what has changed. */
void custody_report(struct custody *custody);

/* Does what is due, and returns the milliseconds until more is, or -1. */
int custody_keep_time(struct custody *custody);

static inline const JobStatus *status_of(const struct custody *custody)
{
    return custody->assignment->launch->allocation->job->status;
}

static inline const JobRequest *request_of(const struct custody *custody)
{
    return custody->assignment->launch->allocation->job->submission->request;
}

static inline bool is_first_node(const struct custody *custody)
{
    return custody->assignment->launch->share == 0;
}

static inline uint64_t memory_mib_of(const struct custody *custody)
{
    return status_of(custody)->shares[custody->assignment->launch->share]->memory_mib;
}
