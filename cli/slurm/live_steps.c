#include "cli/slurm/live_steps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/job_mount.h"
#include "common/message.h"

enum {
    AGENT_PATIENCE_S = 5
};

/* Returns a negative errno unless this process is in that very part of the job. A connection that
 * stays inside can be dumped with it. */
static int call_own_agent(const JobStatus *status, uint32_t share)
{
    const char *mount = getenv(JOB_MOUNT_VARIABLE);
    autoclose int mount_fd = mount ? open(mount, O_PATH | O_CLOEXEC) : -1;
    struct error ignored;
    automessage Lodging *lodging =
        mount_fd < 0 ? NULL : message_load(mount_fd, FILES_LODGING, &lodging__descriptor, &ignored);
    if (!lodging || lodging->allocation->job->status->id != status->id || lodging->share != share)
        return -ENOENT;
    return socket_connect_at(mount_fd, FILES_RUN "/" RUN_AGENT_SOCKET);
}

static int call_agent(const Allocation *allocation, uint32_t share, struct error *err)
{
    const JobStatus *status = allocation->job->status;
    autoclose int fd = call_own_agent(status, share);
    if (fd >= 0)
        return take_fd(&fd);
    Call call = CALL__INIT;
    call.node = status->shares[share]->node;
    call.address = share < allocation->n_relay_addresses ? allocation->relay_addresses[share] : "";
    call.job = status->id;
    call.attempt = status->attempt;
    MESSAGE_SET(&call, is_brief, true);
    if (!*call.address)
        return error_set(err, EHOSTDOWN, "node %s is down", call.node);
    fd = cluster_connect(RELAY_SOCKET);
    if (fd < 0 || message_send(fd, &call) < 0)
        return error_set(err, ECONNREFUSED, "cannot reach this host's executor");
    return take_fd(&fd);
}

/* Returns an answer with a survey, or NULL. */
static FromAgent *ask_agent(const Allocation *allocation, uint32_t share, const Query *query,
                            struct error *err)
{
    autoclose int fd = call_agent(allocation, share, err);
    if (fd < 0)
        return NULL;
    struct timeval patience = { .tv_sec = AGENT_PATIENCE_S };
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ToAgent message = TO_AGENT__INIT;
    message.kind_case = TO_AGENT__KIND_QUERY;
    message.query = (Query *)query;
    message_send(fd, &message); /* If that fails, a refusal may say why. */
    automessage FromAgent *answer = message_receive(fd, &from_agent__descriptor);
    if (answer && answer->kind_case == FROM_AGENT__KIND_SURVEY)
        return take_pointer(&answer);
    if (answer && answer->kind_case == FROM_AGENT__KIND_ERROR)
        error_set(err, EREMOTE, "%s", answer->error);
    else
        error_set(err, ETIMEDOUT, "its agent on node %s does not answer",
                  allocation->job->status->shares[share]->node);
    return NULL;
}

int live_step_ask(const struct live_step *step, const Query *query,
                  void (*hear)(void *context, const char *node, const Survey *survey),
                  void *context, struct error *err)
{
    cleanup_with(hostlist_clear) struct hostlist nodes = { 0 };
    if (option_nodes(step->row.step->nodes, &nodes, err) < 0)
        return -err->code;
    const JobStatus *status = step->allocation->job->status;
    for (uint32_t share = 0; share < status->n_shares; share++) {
        if (!nodes_contain(&nodes, status->shares[share]->node))
            continue;
        automessage FromAgent *answer = ask_agent(step->allocation, share, query, err);
        if (!answer)
            return -err->code;
        if (hear)
            hear(context, status->shares[share]->node, answer->survey);
    }
    return 0;
}

static void *keep(struct live_steps *steps, void *message)
{
    steps->messages = xreallocarray(steps->messages, steps->message_count + 1, sizeof(void *));
    steps->messages[steps->message_count++] = message;
    return message;
}

static Reply *locate(uint32_t id, struct error *err)
{
    WatchJob watch = WATCH_JOB__INIT;
    watch.id = id;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_WATCH_JOB;
    request.watch_job = &watch;
    Reply *reply = NULL;
    autoclose int fd = scheduler_subscribe(&request, &reply, err);
    return fd < 0 ? NULL : reply;
}

static StepRecord *script_as_step(const Reply *place)
{
    const JobStatus *status = place->allocation->job->status;
    Usage unknown = USAGE__INIT;
    StepRecord record = STEP_RECORD__INIT;
    record.id = BATCH_STEP;
    record.name = "batch";
    record.nodes = status->shares[0]->node;
    record.tasks = 1;
    record.cpus = status->shares[0]->cpus;
    record.start_time = status->start_time;
    record.end_time = place->now;
    record.usage = &unknown;
    return message_copy(&record);
}

static void add_step(struct live_steps *steps, const struct selection *selection,
                     const Reply *place, const StepRecord *record)
{
    struct job_row row = job_row_of(place->allocation->job, place->now);
    if (!selection_shows(selection, &row, record->id))
        return;
    steps->items = xreallocarray(steps->items, steps->count + 1, sizeof *steps->items);
    steps->items[steps->count++] = (struct live_step){ { row, record }, place->allocation };
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = (*(StepRecord *const *)left)->id, b = (*(StepRecord *const *)right)->id;
    return (a > b) - (a < b);
}

static int add_job(struct live_steps *steps, const struct selection *selection, const JobInfo *job,
                   struct error *err)
{
    if (job->submission->uid != geteuid() && geteuid() != 0)
        return error_set(err, EPERM, "it belongs to %s", job->submission->user);
    const Reply *place = keep(steps, locate(job->status->id, err));
    if (!place)
        return -err->code;
    if (place->allocation->job->status->state != JOB_STATE__RUNNING)
        return 0;
    const FromAgent *answer =
        keep(steps, ask_agent(place->allocation, 0, &(Query)QUERY__INIT, err));
    if (!answer)
        return -err->code;
    const Survey *survey = answer->survey;
    if (survey->n_steps)
        qsort(survey->steps, survey->n_steps, sizeof(StepRecord *), compare_ids);
    for (size_t i = 0; i < survey->n_steps; i++)
        add_step(steps, selection, place, survey->steps[i]);
    if (!job->submission->request->interactive)
        add_step(steps, selection, place, keep(steps, script_as_step(place)));
    return 0;
}

int live_steps_load(struct job_filter *filter, const struct selection *selection,
                    struct live_steps *out, struct error *err)
{
    for (size_t i = 0; i < selection->jobs.count; i++)
        job_ids_add(&filter->ids, selection->jobs.items[i].id, selection->jobs.items[i].tasks);
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    if (job_list_load(filter, &jobs, err) < 0)
        return -err->code;
    int status = 0;
    for (size_t i = 0; i < jobs.count; i++) {
        const JobInfo *job = jobs.rows[i].job;
        if (job->status->state != JOB_STATE__RUNNING || add_job(out, selection, job, err) == 0)
            continue;
        if (filter->ids.count) {
            command_complain("job %u: %s", job->status->id, err->message);
            status = EXIT_FAILURE;
        } else if (err->code != EPERM) {
            command_hint("job %u: %s", job->status->id, err->message);
        }
    }
    return status;
}

void live_steps_clear(struct live_steps *steps)
{
    for (size_t i = 0; i < steps->message_count; i++)
        message_free(steps->messages[i]);
    free(steps->messages);
    free(steps->items);
    *steps = (struct live_steps){ 0 };
}
