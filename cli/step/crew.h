/* The agents that serve a step: the links to them, and the traffic that needs no decisions, which
 * is stdin, output and the exchanges of MPI. */
#pragma once

#include "cli/step/launch.h"
#include "cli/step/lease.h"

/* What the crew leaves to its owner. Messages are borrowed, and `node` indexes the layout's. */
struct crew_handlers {
    /* For room or, once the step is laid out, for a task to read its input. */
    void (*waiting)(void *owner, const char *why);
    void (*laid_out)(void *owner, const StepLayout *layout);
    void (*task_ended)(void *owner, const TaskExit *exit);
    void (*node_ended)(void *owner, uint32_t node);
    void (*aborted)(void *owner, const Abort *abort);
    /* An agent has refused, or its link is lost. Nothing more is expected of it. */
    void (*failed)(void *owner, const char *why, bool is_lost);
};

struct crew;

/* Asks the head for a layout. */
struct crew *crew_new(struct event_base *loop, struct writer *writer, struct lease *lease,
                      StepRequest *request, const struct crew_handlers *handlers, void *owner,
                      struct error *err);
void crew_free(struct crew *crew); /* The tasks that still run are killed. Accepts NULL. */

/* Borrows the launch from now on. If it fails, no task was started. */
int crew_launch(struct crew *crew, const struct launch *launch, struct error *err);
bool crew_is_busy(const struct crew *crew); /* Some node has yet to end its part. */

void crew_signal(struct crew *crew, int signal);
void crew_resize(struct crew *crew, WindowSize size);

/* While paused nothing is read from the agents, who in turn stop reading from the tasks. */
void crew_pause(struct crew *crew, bool paused);

/* Passes on unfinished lines, leaves all agents but the head, and gives that the record, if any. */
void crew_close(struct crew *crew, StepRecord *record);
bool crew_is_closed(const struct crew *crew); /* The head has the record, or is lost. */

/* For lease_release(). */
struct link *const *crew_head(const struct crew *crew);
