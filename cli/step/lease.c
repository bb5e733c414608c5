#include "cli/step/lease.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>

#include "cli/connection.h"
#include "cli/job_options.h"
#include "cli/step/loop.h"
#include "cli/step/terminal.h"
#include "cli/step/watch.h"
#include "common/clock.h"
#include "common/cluster_dir.h"
#include "common/job_mount.h"
#include "common/job_state.h"

enum {
    TOKEN_BYTES = 16,
    UNREMARKED_WAIT_MS = 200,
    RELEASE_PATIENCE_MS = 2000,
    VERDICT_PATIENCE_MS = 3000,
};

struct lease {
    struct event_base *loop;
    struct writer *writer;

    int mount_fd; /* Inside the job. */
    Lodging *lodging;
    int relay_fd; /* Made by lease_locate() for the next call, or -1. */

    struct watch *watch; /* Outside. */
    bool is_own;
    bool is_held;
    bool was_frozen;
};

const Allocation *lease_allocation(const struct lease *lease)
{
    return lease->lodging ? lease->lodging->allocation : watch_allocation(lease->watch);
}

static const JobStatus *status_of(const struct lease *lease)
{
    return lease_allocation(lease)->job->status;
}

uint32_t lease_job_id(const struct lease *lease)
{
    return status_of(lease)->id;
}

bool lease_is_own(const struct lease *lease)
{
    return lease->is_own;
}

bool lease_is_inside(const struct lease *lease)
{
    return lease->lodging != NULL;
}

bool lease_is_frozen(const struct lease *lease)
{
    return lease->watch && status_of(lease)->state == JOB_STATE__FROZEN;
}

bool lease_has_ended(const struct lease *lease)
{
    return lease->watch && job_state_is_final(status_of(lease)->state);
}

bool lease_is_ending(const struct lease *lease)
{
    return lease_has_ended(lease) ||
           (lease->watch && status_of(lease)->state == JOB_STATE__COMPLETING);
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    watch_free(lease->watch);
    message_free(lease->lodging);
    cleanup_fd(&lease->mount_fd);
    cleanup_fd(&lease->relay_fd);
    free(lease);
}

static int read_lodging(struct lease *lease, struct error *err)
{
    Lodging *lodging = message_load(lease->mount_fd, FILES_LODGING, &lodging__descriptor, err);
    if (!lodging)
        return error_prefix(err, "cannot tell where this job is");
    message_free(lease->lodging);
    lease->lodging = lodging;
    return 0;
}

struct lease *lease_inside(struct event_base *loop, const char *job_mount, struct error *err)
{
    struct lease *lease = xcalloc(1, sizeof *lease);
    *lease = (struct lease){ .loop = loop,
                             .mount_fd = open(job_mount, O_PATH | O_CLOEXEC),
                             .relay_fd = -1 };
    if (lease->mount_fd < 0)
        error_from_errno(err, "%s names %s", JOB_MOUNT_VARIABLE, job_mount);
    else if (read_lodging(lease, err) == 0)
        return lease;
    lease_free(lease);
    return NULL;
}

static void tell_of_pauses(void *owner)
{
    struct lease *lease = owner;
    const JobStatus *status = status_of(lease);
    bool freezes = status->state == JOB_STATE__FROZEN && !lease->was_frozen;
    bool thaws = status->state == JOB_STATE__RUNNING && lease->was_frozen;
    if (!freezes && !thaws)
        return;
    lease->was_frozen = freezes;
    autofree char *nodes = job_node_list(status);
    terminal_restore(); /* So that Ctrl-C can end the wait. */
    if (freezes && status->is_suspended)
        writer_say(lease->writer, "job %u is paused: an admin has suspended it", status->id);
    else if (freezes)
        writer_say(lease->writer,
                   "job %u is paused: an owner has taken %s back. It goes on when the owner leaves",
                   status->id, nodes);
    else
        writer_say(lease->writer, "job %u goes on", status->id);
}

static struct lease *follow(struct event_base *loop, struct writer *writer, const Request *request,
                            struct error *err)
{
    struct lease *lease = xcalloc(1, sizeof *lease);
    *lease = (struct lease){ .loop = loop, .writer = writer, .mount_fd = -1, .relay_fd = -1 };
    lease->watch = watch_new(loop, request, tell_of_pauses, lease, err);
    if (!lease->watch)
        lease_free(take_pointer(&lease));
    return lease;
}

struct lease *lease_join(struct event_base *loop, struct writer *writer, uint32_t id,
                         struct error *err)
{
    WatchJob watch = WATCH_JOB__INIT;
    watch.id = id;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_WATCH_JOB;
    request.watch_job = &watch;
    struct lease *lease = follow(loop, writer, &request, err);
    if (!lease)
        return NULL;
    const Submission *submission = lease_allocation(lease)->job->submission;
    if (submission->uid != geteuid() && geteuid() != 0)
        error_set(err, EPERM, "it belongs to %s", submission->user);
    else if (lease_is_ending(lease))
        error_set(err, ESRCH, "it has ended");
    else if (status_of(lease)->state == JOB_STATE__PENDING)
        error_set(err, EAGAIN, "it is not running yet");
    else {
        tell_of_pauses(lease);
        return lease;
    }
    lease_free(lease);
    return NULL;
}

/* If this fails, the job still ends once nobody holds it. */
static void cancel(const struct lease *lease)
{
    JobSelector job = JOB_SELECTOR__INIT;
    job.id = lease_job_id(lease);
    ControlJobs control = CONTROL_JOBS__INIT;
    control.action = CONTROL_JOBS__ACTION__CANCEL;
    control.jobs = (JobSelector *[]){ &job };
    control.n_jobs = 1;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_CONTROL_JOBS;
    request.control_jobs = &control;
    automessage Reply *reply = NULL;
    struct error ignored;
    scheduler_call_once(cluster_folder(), &request, &reply, &ignored);
}

static void do_nothing(evutil_socket_t fd, short events, void *argument)
{
}

static void free_alarm(struct event **alarm)
{
    event_free(*alarm);
}

/* It wakes the loop once. Only leases outside a job use it, so no checkpoint upsets its clock. */
static struct event *alarm_new(const struct lease *lease, int64_t ms)
{
    struct event *alarm = evtimer_new(lease->loop, do_nothing, NULL);
    struct timeval delay = timeval_from_ms(ms);
    evtimer_add(alarm, &delay);
    return alarm;
}

static bool has_rung(const struct event *alarm)
{
    return !evtimer_pending(alarm, NULL);
}

static char *describe_end(const JobStatus *status)
{
    const char *what = NULL;
    switch (status->state) {
    case JOB_STATE__COMPLETING:
    case JOB_STATE__CANCELLED:
        what = "was cancelled";
        break;
    case JOB_STATE__TIMEOUT:
        what = "reached its time limit";
        break;
    case JOB_STATE__OUT_OF_MEMORY:
        what = "ran out of memory";
        break;
    case JOB_STATE__PREEMPTED:
        what = "was preempted";
        break;
    case JOB_STATE__NODE_FAIL:
        what = "lost a node";
        break;
    case JOB_STATE__DEADLINE:
        what = "was given up";
        break;
    default:
        if (!status->note || !job_state_is_final(status->state))
            return NULL;
        what = "ended";
    }
    return xasprintf("job %u %s%s%s", status->id, what, status->note ? ": " : "",
                     status->note ?: "");
}

static void note_signal(void *owner, const struct signalfd_siginfo *signal)
{
    *(int *)owner = (int)signal->ssi_signo;
}

/* Returns 0 while it is worth waiting, and once the job runs. */
static int check_wait(const struct lease *lease, int signal, bool is_late, struct error *err)
{
    const JobInfo *job = lease_allocation(lease)->job;
    if (signal)
        return error_set(err, EINTR, "job %u was cancelled by SIG%s", job->status->id,
                         sigabbrev_np(signal));
    if (watch_refusal(lease->watch))
        return error_set(err, EREMOTE, "%s", watch_refusal(lease->watch));
    if (lease_is_ending(lease)) {
        autofree char *end = describe_end(job->status);
        return error_set(err, ECANCELED, "%s", end ?: "the job ended before it could be used");
    }
    if (is_late && job->status->state == JOB_STATE__PENDING)
        return error_set(err, EBUSY, "job %u cannot start at once (%s)", job->status->id,
                         job->reason ?: "Resources");
    return 0;
}

static int await_start(struct lease *lease, const struct lease_terms *terms, struct error *err)
{
    static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0 };
    int signal = 0;
    struct signal_watch *watch = signal_watch_new(lease->loop, signals, note_signal, &signal);
    cleanup_with(free_alarm) struct event *remark = alarm_new(lease, UNREMARKED_WAIT_MS);
    cleanup_with(free_alarm) struct event *limit = alarm_new(lease, terms->patience_s * 1000LL);
    bool has_waited = false;
    int result = 0;
    while ((result = check_wait(lease, signal, terms->patience_s && has_rung(limit), err)) == 0 &&
           status_of(lease)->state == JOB_STATE__PENDING) {
        if (!has_waited && has_rung(remark) && terms->waiting)
            terms->waiting(lease->writer, lease_job_id(lease));
        has_waited = has_rung(remark);
        loop_turn(lease->loop);
    }
    signal_watch_free(watch);
    if (result == 0 && has_waited && terms->waited)
        terms->waited(lease->writer, lease_job_id(lease));
    return result;
}

struct lease *lease_acquire(struct event_base *loop, struct writer *writer,
                            const JobRequest *request, const struct lease_terms *terms,
                            struct error *err)
{
    uint8_t token[TOKEN_BYTES];
    if (getrandom(token, sizeof token, 0) != sizeof token) {
        error_from_errno(err, "cannot get random bytes");
        return NULL;
    }
    JobRequest interactive = job_request_interactive(request);
    JobContext context = JOB_CONTEXT__INIT;
    context.umask = 077;
    Submit submit = SUBMIT__INIT;
    submit.token = (ProtobufCBinaryData){ .len = sizeof token, .data = token };
    submit.request = &interactive;
    submit.context = &context;
    Request message = REQUEST__INIT;
    message.kind_case = REQUEST__KIND_SUBMIT;
    message.submit = &submit;

    struct lease *lease = follow(loop, writer, &message, err);
    if (!lease)
        return NULL;
    lease->is_own = true;
    if (await_start(lease, terms, err) == 0)
        return lease;
    cancel(lease); /* It may have started this instant, and would then wait to be held. */
    lease_free(lease);
    return NULL;
}

static int connect_to_relay(struct error *err)
{
    int fd = -EINTR;
    while (fd == -EINTR)
        fd = cluster_connect(RELAY_SOCKET);
    if (fd < 0)
        return error_set(err, -fd, "cannot reach this host's executor at %s/%s: %s",
                         cluster_folder(), RELAY_SOCKET, strerror(-fd));
    return fd;
}

int lease_locate(struct lease *lease, const StepLayout *layout, struct error *err)
{
    if (lease->watch)
        return 0;
    for (size_t i = 0; i < layout->n_nodes && lease->relay_fd < 0; i++) {
        if (layout->nodes[i]->share == lease->lodging->share)
            continue;
        lease->relay_fd = connect_to_relay(err);
        if (lease->relay_fd < 0)
            return take_fd(&lease->relay_fd);
    }
    return read_lodging(lease, err);
}

static struct link *call_through_relay(struct lease *lease, uint32_t share,
                                       const struct link_handlers *handlers, void *owner,
                                       struct error *err)
{
    const Allocation *allocation = lease_allocation(lease);
    const JobStatus *status = allocation->job->status;
    Call call = CALL__INIT;
    call.node = status->shares[share]->node;
    call.address = share < allocation->n_relay_addresses ? allocation->relay_addresses[share] : "";
    call.job = status->id;
    call.attempt = status->attempt;
    if (!*call.address) {
        error_set(err, EHOSTDOWN, "node %s is down", call.node);
        return NULL;
    }
    int fd = lease->relay_fd >= 0 ? take_fd(&lease->relay_fd) : connect_to_relay(err);
    if (fd < 0)
        return NULL;
    struct link *link = link_new(lease->loop, fd, handlers, owner);
    link_send(link, &call);
    return link;
}

static struct link *call_own_agent(const struct lease *lease, const struct link_handlers *handlers,
                                   void *owner, struct error *err)
{
    int fd = -EINTR;
    while (fd == -EINTR)
        fd = socket_connect_at(lease->mount_fd, FILES_RUN "/" RUN_AGENT_SOCKET);
    if (fd >= 0)
        return link_new(lease->loop, fd, handlers, owner);
    error_set(err, -fd, "cannot reach the job's agent: %s", strerror(-fd));
    return NULL;
}

struct link *lease_call(struct lease *lease, uint32_t share, const struct link_handlers *handlers,
                        void *owner, struct error *err)
{
    if (share >= status_of(lease)->n_shares) {
        error_set(err, ESRCH, "job %u has left its nodes", lease_job_id(lease));
        return NULL;
    }
    struct link *link = lease->lodging && lease->lodging->share == share
                            ? call_own_agent(lease, handlers, owner, err)
                            : call_through_relay(lease, share, handlers, owner, err);
    if (link && lease->is_own && share == HEAD_SHARE && !lease->is_held) {
        ToAgent hold = TO_AGENT__INIT;
        hold.kind_case = TO_AGENT__KIND_HOLD;
        hold.hold = true;
        link_send(link, &hold);
        lease->is_held = true;
    }
    return link;
}

void lease_abandon(struct lease *lease)
{
    if (lease->is_own && !lease_has_ended(lease))
        cancel(lease);
}

void lease_release(struct lease *lease, struct link *const *head, bool has_answered,
                   int wait_status)
{
    if (lease_is_frozen(lease))
        lease_abandon(lease);
    if (!lease->is_own || !*head || lease_is_frozen(lease) || lease_has_ended(lease))
        return;
    ToAgent release = TO_AGENT__INIT;
    release.kind_case = TO_AGENT__KIND_RELEASE;
    release.release = wait_status;
    link_send(*head, &release);

    /* A relay that still waits for the agent to start soon forgets a caller who hangs up. */
    cleanup_with(free_alarm) struct event *limit = alarm_new(lease, RELEASE_PATIENCE_MS);
    while (*head && (!has_answered || link_backlog(*head) > 0) && !has_rung(limit))
        loop_turn(lease->loop);
    if (has_rung(limit))
        lease_abandon(lease);
}

char *lease_await_verdict(struct lease *lease)
{
    if (!lease->watch)
        return NULL;
    cleanup_with(free_alarm) struct event *limit = alarm_new(lease, VERDICT_PATIENCE_MS);
    while (!lease_has_ended(lease) && !has_rung(limit))
        loop_turn(lease->loop);
    return describe_end(status_of(lease));
}
