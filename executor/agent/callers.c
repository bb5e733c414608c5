#include "executor/agent/callers.h"

#include <event2/listener.h>
#include <signal.h>
#include <sys/wait.h>

#include "executor/agent/head.h"
#include "executor/agent/job.h"
#include "executor/agent/step.h"

static LIST_HEAD(, caller) callers;
static bool is_winding_up;
static pid_t script_pid;

void caller_refuse(const struct caller *caller, const struct error *err)
{
    caller_send(caller, ERROR, error, (char *)err->message);
}

static void end_if_wound_up(void)
{
    if (!is_winding_up)
        return;
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings))
        if ((caller->step && step_is_running(caller->step)) || link_backlog(caller->link) > 0)
            return;
    job_end(W_EXITCODE(0, SIGTERM));
}

static int serve_step(struct caller *caller, ToAgent *message, struct error *err)
{
    if (message->kind_case == TO_AGENT__KIND_RUN && !caller->step)
        return step_start(caller, take_pointer(&message->run), err);
    if (!caller->step)
        return 0; /* It was refused, and these were on their way already. */
    switch (message->kind_case) {
    case TO_AGENT__KIND_INPUT:
        step_feed(caller->step, message->input);
        return 0;
    case TO_AGENT__KIND_SIGNAL:
        step_signal(caller->step, (int)message->signal);
        return 0;
    case TO_AGENT__KIND_RESIZE:
        step_resize(caller->step, message->resize);
        return 0;
    case TO_AGENT__KIND_GATHERED:
        step_deliver(caller->step, message->gathered);
        return 0;
    default:
        return error_set(err, ENOTSUP, "the job's agent does not know that request");
    }
}

static void report_usage(Survey *survey)
{
    struct census *census = census_take();
    if (script_pid)
        census_report(census, script_pid, survey);
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings))
        if (caller->step)
            step_report_usage(caller->step, census, survey);
    census_free(census);
}

static int answer_query(struct caller *asker, const Query *query, struct error *err)
{
    automessage Lodging *lodging = job_read_lodging(err);
    if (!lodging)
        return -err->code;
    automessage Survey *survey = message_copy(&(Survey)SURVEY__INIT);
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings)) {
        if (query->signal && caller->step && step_id(caller->step) == query->step)
            step_signal(caller->step, (int)query->signal);
        if (!caller->layout)
            continue;
        survey->steps = xreallocarray(survey->steps, survey->n_steps + 1, sizeof(StepRecord *));
        survey->steps[survey->n_steps++] =
            head_describe_step(caller, lodging->allocation->job->status);
    }
    if (query->wants_usage)
        report_usage(survey);
    caller_send(asker, SURVEY, survey, survey);
    asker->is_answered = true;
    return 0;
}

static int serve(struct caller *caller, ToAgent *message, struct error *err)
{
    switch (message->kind_case) {
    case TO_AGENT__KIND_HOLD:
        return head_hold(caller, err);
    case TO_AGENT__KIND_RELEASE:
        if (caller->holds_job)
            job_end(message->release);
        return error_set(err, EPERM, "only the command that holds a job may release it");
    case TO_AGENT__KIND_QUERY:
        return answer_query(caller, message->query, err);
    case TO_AGENT__KIND_OPEN_STEP:
        return head_open_step(caller, take_pointer(&message->open_step), err);
    case TO_AGENT__KIND_CLOSE_STEP:
        head_close_step(caller, message->close_step);
        caller_send(caller, CLOSED, closed, true);
        return 0;
    default:
        return serve_step(caller, message, err);
    }
}

static void on_message(void *caller, void *received)
{
    automessage ToAgent *message = received;
    struct error err;
    if (serve(caller, message, &err) < 0)
        caller_refuse(caller, &err);
}

static void on_closed(void *owner, const char *why)
{
    autofree struct caller *caller = owner;
    LIST_REMOVE(caller, siblings);
    step_free(caller->step);
    head_close_step(caller, NULL);
    if (caller->holds_job)
        job_end(W_EXITCODE(0, SIGHUP));
    link_free(caller->link);
    free(caller->step_name);
    end_if_wound_up();
}

static void on_drained(void *owner)
{
    const struct caller *caller = owner;
    if (caller->step)
        step_resume_output(caller->step);
    /* A connection from outside that lingered would forbid a dump. */
    if (caller->is_answered && link_backlog(caller->link) == 0)
        on_closed(owner, NULL);
    else
        end_if_wound_up();
}

/* Only the job's user, and root, can reach the socket. */
static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *loop)
{
    static const struct link_handlers handlers = { &to_agent__descriptor, on_message, on_closed,
                                                   on_drained };
    struct caller *caller = xcalloc(1, sizeof *caller);
    caller->loop = loop;
    caller->link = link_new(loop, fd, &handlers, caller);
    LIST_INSERT_HEAD(&callers, caller, siblings);
}

void callers_serve(struct event_base *loop, int listening_fd, pid_t script)
{
    script_pid = script;
    evconnlistener_new(loop, on_accept, loop, LEV_OPT_CLOSE_ON_EXEC, 0, listening_fd);
}

void callers_signal_steps(int signal)
{
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings))
        if (caller->step)
            step_signal(caller->step, signal);
}

void callers_reap(pid_t pid, int wait_status, const struct rusage *usage)
{
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings))
        if (caller->step && step_reap(caller->step, pid, wait_status, usage))
            return;
}

void callers_wind_up(void)
{
    is_winding_up = true;
    for (const struct caller *caller = LIST_FIRST(&callers); caller;
         caller = LIST_NEXT(caller, siblings))
        if (caller->step)
            step_hang_up(caller->step);
    end_if_wound_up();
}
