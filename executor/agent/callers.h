/* The commands that are connected to an agent, each with at most one step. */
#pragma once

#include <sys/queue.h>
#include <sys/resource.h>

#include "common/link.h"
#include "common/wire/step.pb-c.h"

struct caller {
    struct event_base *loop;
    struct link *link;
    struct step *step; /* Its tasks on this node. May be NULL. */
    bool is_answered;  /* It brought a Query, and is hung up on once the answer has left. */
    LIST_ENTRY(caller) siblings;

    /* For the head. */
    bool holds_job;
    StepRequest *waiting;
    Lodging *asked_in; /* Where the job was when that had to wait. May be NULL. */
    StepLayout *layout;
    char *step_name; /* May be NULL. */
    int64_t opened_at;
    TAILQ_ENTRY(caller) in_line;
};

/* script is 0 if there is none. */
void callers_serve(struct event_base *loop, int listening_fd, pid_t script);

void callers_signal_steps(int signal);
void callers_reap(pid_t pid, int wait_status, const struct rusage *usage);

/* Hangs up on terminals, and ends the process once no task runs and all output has left. */
void callers_wind_up(void);

void caller_refuse(const struct caller *caller, const struct error *err);

/* Sends a FromAgent of one kind: caller_send(caller, DONE, done, true). */
#define caller_send(caller, KIND, field, value)                                                    \
    link_send((caller)->link, &(FromAgent){ .base.descriptor = &from_agent__descriptor,            \
                                            .kind_case = FROM_AGENT__KIND_##KIND,                  \
                                            .field = (value) })
