#include "executor/agent/head.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/job_mount.h"
#include "executor/agent/job.h"
#include "executor/steps/ledger.h"

enum {
    HOLDER_PATIENCE_S = 60
};

static struct event *holder_timer; /* Only while an interactive job has no holder yet. */
static struct ledger *ledger;
static TAILQ_HEAD(, caller) line = TAILQ_HEAD_INITIALIZER(line);

static void on_no_holder(evutil_socket_t fd, short events, void *unused)
{
    job_end(W_EXITCODE(0, SIGHUP));
}

void head_await_holder(struct event_base *loop)
{
    holder_timer = evtimer_new(loop, on_no_holder, NULL);
    evtimer_add(holder_timer, &(struct timeval){ .tv_sec = HOLDER_PATIENCE_S });
}

int head_hold(struct caller *caller, struct error *err)
{
    if (!holder_timer)
        return error_set(err, EBUSY, "the job is not one that waits to be held");
    event_free(take_pointer(&holder_timer));
    caller->holds_job = true;
    return 0;
}

static void leave_line(struct caller *caller)
{
    TAILQ_REMOVE(&line, caller, in_line);
    message_free(take_pointer(&caller->waiting));
    message_free(take_pointer(&caller->asked_in));
}

/* Answers a caller in the line, unless it must go on waiting: then it returns -EAGAIN. */
static int try_step(struct caller *caller, const Lodging *lodging, struct error *err)
{
    /* The request names nodes as they were called then, though the job may have moved since. */
    Lodging as_asked = *lodging;
    if (caller->asked_in)
        as_asked.allocation = caller->asked_in->allocation;
    int result = ledger_open_step(ledger, &as_asked, caller->waiting, &caller->layout, err);
    if (result == -EAGAIN)
        return result;
    leave_line(caller);
    caller->opened_at = wall_clock_ms();
    if (result < 0)
        caller_refuse(caller, err);
    else
        caller_send(caller, LAYOUT, layout, caller->layout);
    return 0;
}

int head_open_step(struct caller *caller, StepRequest *request, struct error *err)
{
    automessage StepRequest *taken = request;
    automessage Lodging *lodging = job_read_lodging(err);
    if (!lodging)
        return -err->code;
    if (lodging->share != 0 || caller->waiting || caller->layout)
        return error_set(err, EINVAL, "a step is opened once, at the job's first node");
    if (!ledger)
        ledger = ledger_new(lodging->allocation->job->status);
    free(caller->step_name);
    caller->step_name = take_pointer(&taken->name);
    caller->waiting = take_pointer(&taken);
    TAILQ_INSERT_TAIL(&line, caller, in_line);
    if (try_step(caller, lodging, err) < 0) {
        caller->asked_in = take_pointer(&lodging);
        caller_send(caller, WAITING, waiting, err->message);
    }
    return 0;
}

/* Only the accounts lose if this fails. */
static void keep_record(const StepRecord *record)
{
    autofree char *path = xasprintf("%s/" FILES_RUN "/" RUN_STEPS, job_mount());
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    ProtobufCBinaryData frame = message_frame(record);
    fd_write_all(fd, frame.data, frame.len);
    free(frame.data);
}

StepRecord *head_describe_step(const struct caller *caller, const JobStatus *status)
{
    const StepLayout *layout = caller->layout;
    autofree const char **names = xcalloc(layout->n_nodes, sizeof *names);
    Usage unknown = USAGE__INIT;
    StepRecord record = STEP_RECORD__INIT;
    for (size_t i = 0; i < layout->n_nodes; i++) {
        names[i] = status->shares[layout->nodes[i]->share]->node;
        record.cpus += (uint32_t)layout->nodes[i]->n_cpus;
    }
    autofree char *nodes = hostlist_compress(names, layout->n_nodes);
    record.id = layout->id;
    record.name = caller->step_name ?: "srun";
    record.nodes = nodes;
    record.tasks = layout->tasks;
    record.start_time = caller->opened_at;
    record.end_time = wall_clock_ms();
    record.wait_status = W_EXITCODE(0, SIGKILL);
    record.usage = &unknown;
    return message_copy(&record);
}

void head_close_step(struct caller *caller, const StepRecord *record)
{
    if (caller->waiting)
        leave_line(caller);
    if (!caller->layout)
        return;
    struct error err;
    automessage Lodging *lodging = record && TAILQ_EMPTY(&line) ? NULL : job_read_lodging(&err);
    automessage StepRecord *abandoned =
        !record && lodging ? head_describe_step(caller, lodging->allocation->job->status) : NULL;
    if (record || abandoned)
        keep_record(record ?: abandoned);
    ledger_close_step(ledger, take_pointer(&caller->layout));

    for (struct caller *other = TAILQ_FIRST(&line), *next; lodging && other; other = next) {
        next = TAILQ_NEXT(other, in_line);
        try_step(other, lodging, &err);
    }
}
