#include "cli/evacuation.h"

#include <string.h>

#include "cli/job_list.h"
#include "cli/node_control.h"
#include "common/job_state.h"
#include "common/text.h"

#define DEFAULT_REASON "evacuated"
#define LET_IT_END "Let it end, or cancel it."

static bool is_on(const JobInfo *job, const struct hostlist *nodes)
{
    for (size_t i = 0; job_has_attempt(job) && i < job->status->n_shares; i++)
        if (nodes_contain(nodes, job->status->shares[i]->node))
            return true;
    return false;
}

/* Returns a node among these that holds an image of the job, or NULL. */
static const char *image_node_among(const JobStatus *status, const struct hostlist *nodes)
{
    if (status->image && nodes_contain(nodes, status->image->node))
        return status->image->node;
    for (size_t i = 0; status->image && status->image->is_anchored && i < status->n_shares; i++)
        if (nodes_contain(nodes, status->shares[i]->node))
            return status->shares[i]->node;
    return NULL;
}

static int follow_jobs_of(const struct hostlist *nodes, struct following *following,
                          struct error *err)
{
    cleanup_with(job_filter_clear) struct job_filter filter = { 0 };
    cleanup_with(job_list_clear) struct job_list list = { 0 };
    if (job_list_load(&filter, &list, err) < 0)
        return -err->code;
    for (size_t i = 0; i < list.count; i++)
        if (is_on(list.rows[i].job, nodes) || image_node_among(list.rows[i].job->status, nodes))
            following_add(following, &list.rows[i]);
    return 0;
}

static bool is_moving(const struct followed_job *job)
{
    return followed_job_is_leaving(job) || followed_job_is_resuming(job);
}

static size_t count_frozen(const struct following *following)
{
    size_t count = 0;
    for (size_t i = 0; i < following->count; i++)
        count += following->jobs[i].latest->status->state == JOB_STATE__FROZEN;
    return count;
}

/* A frozen guest can be moved only after its owner has been, and it has thawed. */
static int move_jobs(const char *nodes, const char *reason, struct following *following,
                     struct error *err)
{
    if (following_wait(following, followed_job_is_resuming, err) < 0)
        return -err->code;
    size_t frozen = 0;
    do {
        frozen = count_frozen(following);
        if (node_control(CONTROL_NODES__ACTION__EVACUATE, nodes, reason, err) < 0 ||
            following_wait(following, is_moving, err) < 0)
            return -err->code;
    } while (count_frozen(following) < frozen);
    return 0;
}

static char *why_it_stays(const struct followed_job *job)
{
    const JobRequest *request = job->latest->submission->request;
    const JobStatus *status = job->latest->status;
    const char *remedy = request->requeue
                             ? "Let it end, or start it from the top with scontrol requeue."
                             : LET_IT_END;
    if (job->silent_node)
        return xasprintf("%s is not responding. If it is off, say so with scontrol update "
                         "NodeName=%s State=DOWN Reason=off.",
                         job->silent_node, job->silent_node);
    if (request->interactive)
        return xstrdup("it is interactive. " LET_IT_END);
    if (!request->checkpoint)
        return xasprintf("it was submitted with --checkpoint=off. %s", remedy);
    if (status->refusals > job->before->status->refusals && status->note)
        return xasprintf("%s. %s", status->note, remedy);
    if (status->state == JOB_STATE__FROZEN)
        return xasprintf("it is frozen in place for an owner. %s", remedy);
    return xstrdup("it could not be checkpointed just now. Evacuate again.");
}

static char *describe_parked(const JobStatus *status, const struct hostlist *nodes)
{
    const char *node = image_node_among(status, nodes);
    if (!node)
        return xasprintf("is parked, with its image on %s.", status->image->node);
    // A job on one node whose sockets are held open counts as stranded.
    if (status->image->is_anchored || status->image->stranded)
        return xasprintf("is parked on %s, and waits until the node is resumed. If it has sockets "
                         "held open there, a reboot makes it start again from the top.",
                         node);
    return xasprintf("is parked, with its image on the disk of %s. That survives a reboot, but the "
                     "job can resume only while the node is up.",
                     node);
}

char *evacuee_describe(const struct followed_job *job, const struct hostlist *nodes)
{
    const JobStatus *status = job->latest->status;
    autofree char *place = job_node_list(status);
    if (is_on(job->latest, nodes)) {
        autofree char *why = why_it_stays(job);
        return xasprintf("still runs on %s: %s", place, why);
    }
    if (job_state_is_final(status->state))
        return xasprintf("has ended as %s.", job_account_state(job->latest)->name);
    if (job_is_parked(status))
        return describe_parked(status, nodes);
    if (job->silent_node)
        return xasprintf("has left for %s, but %s is not responding.", place, job->silent_node);
    if (status->restarts > job->before->status->restarts) {
        autofree char *text = followed_job_restart_text(job);
        return xasprintf("%s.", text);
    }
    if (!job_has_attempt(job->latest))
        return xstrdup("had not yet begun, and waits again.");
    return xasprintf("has moved to %s.", place);
}

/* Returns how many are still there. */
static size_t report(const struct following *following, const struct hostlist *nodes)
{
    size_t staying = 0;
    for (size_t i = 0; i < following->count; i++) {
        const struct followed_job *job = &following->jobs[i];
        autofree char *id = job_id_format(&job->id);
        autofree char *fate = evacuee_describe(job, nodes);
        autofree char *line = xasprintf("Job %s of %s %s", id, job->latest->submission->user, fate);
        autofree char *printable = text_printable(line);
        puts(printable);
        staying += is_on(job->latest, nodes);
    }
    return staying;
}

int evacuate(const char *nodes, const char *reason, struct error *err)
{
    cleanup_with(hostlist_clear) struct hostlist names = { 0 };
    autofollowing struct following following = { 0 };
    reason = reason ?: DEFAULT_REASON;
    /* The drain comes first, so that no job starts there unseen. */
    if (option_nodes(nodes, &names, err) < 0 ||
        node_control(CONTROL_NODES__ACTION__DRAIN, nodes, reason, err) < 0 ||
        follow_jobs_of(&names, &following, err) < 0 ||
        move_jobs(nodes, reason, &following, err) < 0)
        return -err->code;

    size_t staying = report(&following, &names);
    const char *quote = strchr(nodes, '[') ? "'" : "";
    printf("No new job starts on %s until: scontrol update NodeName=%s%s%s State=RESUME\n", nodes,
           quote, nodes, quote);
    fflush(stdout);
    if (staying)
        return error_set(err, EBUSY, "%zu job%s on %s", staying,
                         staying == 1 ? " still runs" : "s still run", nodes);
    return 0;
}
