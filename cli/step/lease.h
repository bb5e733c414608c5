/* The job that a command works in: the one that it runs inside, one that it joins by id, or an
 * interactive one of its own. A lease knows where the job is, and reaches its agents.
 *
 * It has no callbacks. Its users turn the loop, and look at the job's state after each turn. */
#pragma once

#include "cli/step/writer.h"
#include "common/link.h"
#include "common/wire/step.pb-c.h"

enum {
    HEAD_SHARE = 0
};

struct lease;

/* The job whose files are at this job mount. Such a lease holds no connection. */
struct lease *lease_inside(struct event_base *loop, const char *job_mount, struct error *err);

/* A job that has started. This and the next tell the user when it is paused and when it goes on. */
struct lease *lease_join(struct event_base *loop, struct writer *writer, uint32_t id,
                         struct error *err);

struct lease_terms {
    uint32_t patience_s; /* How long it may wait to start; 0 for no limit. */
    void (*waiting)(struct writer *writer, uint32_t id); /* Called if it has to. May be NULL. */
    void (*waited)(struct writer *writer, uint32_t id);  /* Then, when it starts. May be NULL. */
};

/* Submits an interactive job, and returns when it runs. A signal that ends the wait cancels the
 * job and gives EINTR. */
struct lease *lease_acquire(struct event_base *loop, struct writer *writer,
                            const JobRequest *request, const struct lease_terms *terms,
                            struct error *err);

void lease_free(struct lease *lease); /* Accepts NULL. */

/* Borrowed until the loop next runs. */
const Allocation *lease_allocation(const struct lease *lease);
uint32_t lease_job_id(const struct lease *lease);

bool lease_is_own(const struct lease *lease);
bool lease_is_inside(const struct lease *lease);
bool lease_is_frozen(const struct lease *lease);
bool lease_is_ending(const struct lease *lease); /* It was told to stop, or has ended. */
bool lease_has_ended(const struct lease *lease);

/* Before calling the nodes of a layout: a job that this process is inside may move at any moment.
 * If one of them is another node, this connects to the relay, which forbids a dump, and only then
 * reads where the job is. So the allocation stays true for those calls. */
int lease_locate(struct lease *lease, const StepLayout *layout, struct error *err);

/* A link to the agent of a share. The first one to the head of the lease's own job holds that job,
 * which ends when the link closes. */
struct link *lease_call(struct lease *lease, uint32_t share, const struct link_handlers *handlers,
                        void *owner, struct error *err);

/* Ends the lease's own job with this wait status, over the link that holds it. Returns when that
 * has left or, unless the head has ever answered, when its link has closed and *head is NULL. A job
 * that is frozen, or does not respond, is cancelled instead. */
void lease_release(struct lease *lease, struct link *const *head, bool has_answered,
                   int wait_status);

/* Cancels the lease's own job. Neither this nor the last does anything to another. */
void lease_abandon(struct lease *lease);

/* Waits briefly for the job's end to be known. Returns a sentence on it that the caller frees, or
 * NULL if nothing befell the job. */
char *lease_await_verdict(struct lease *lease);
