#include "cli/step/watch.h"

#include "cli/command.h"
#include "cli/connection.h"
#include "common/clock.h"
#include "common/cluster_dir.h"
#include "common/job_state.h"
#include "common/link.h"

enum {
    RENEWAL_PAUSE_MS = 250
};

struct watch {
    struct event_base *loop;
    struct link *link;
    struct event *renewal;
    Request *request;
    Allocation *allocation;
    char *refusal;
    void (*changed)(void *owner);
    void *owner;
};

static void on_reply(void *owner, void *message)
{
    struct watch *watch = owner;
    automessage Reply *reply = message;
    if (reply->allocation) {
        message_free(watch->allocation);
        watch->allocation = take_pointer(&reply->allocation);
    }
    watch->refusal = take_pointer(&reply->error);
    if (watch->refusal || job_state_is_final(watch->allocation->job->status->state))
        link_free(take_pointer(&watch->link));
    watch->changed(watch->owner);
}

static void renew_later(struct watch *watch)
{
    struct timeval pause = timeval_from_ms(RENEWAL_PAUSE_MS);
    evtimer_add(watch->renewal, &pause);
}

static void on_closed(void *owner, const char *why)
{
    struct watch *watch = owner;
    link_free(take_pointer(&watch->link));
    renew_later(watch);
}

static const struct link_handlers handlers = {
    .incoming = &reply__descriptor,
    .received = on_reply,
    .closed = on_closed,
};

/* A pending job is submitted again under the same token, which ties it to the new connection. */
static void renew(evutil_socket_t unused, short events, void *argument)
{
    struct watch *watch = argument;
    int fd = cluster_connect(SCHEDULER_SOCKET);
    if (fd < 0) {
        renew_later(watch);
        return;
    }
    const JobStatus *status = watch->allocation->job->status;
    WatchJob job = WATCH_JOB__INIT;
    job.id = status->id;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_WATCH_JOB;
    request.watch_job = &job;
    watch->link = link_new(watch->loop, fd, &handlers, watch);
    link_send(watch->link, status->state == JOB_STATE__PENDING ? watch->request : &request);
}

struct watch *watch_new(struct event_base *loop, const Request *request,
                        void (*changed)(void *owner), void *owner, struct error *err)
{
    automessage Reply *reply = NULL;
    autoclose int fd = scheduler_subscribe(request, &reply, err);
    if (fd < 0)
        return NULL;
    if (!reply->allocation) {
        error_set(err, EBADMSG, "the scheduler did not describe the job");
        return NULL;
    }
    if (reply->warning)
        command_hint("%s", reply->warning);

    struct watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct watch){
        .loop = loop,
        .link = reply->more ? link_new(loop, take_fd(&fd), &handlers, watch) : NULL,
        .renewal = evtimer_new(loop, renew, watch),
        .request = message_copy(request),
        .allocation = take_pointer(&reply->allocation),
        .changed = changed,
        .owner = owner,
    };
    return watch;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    link_free(watch->link);
    event_free(watch->renewal);
    message_free(watch->request);
    message_free(watch->allocation);
    free(watch->refusal);
    free(watch);
}

const Allocation *watch_allocation(const struct watch *watch)
{
    return watch->allocation;
}

const char *watch_refusal(const struct watch *watch)
{
    return watch->refusal;
}
