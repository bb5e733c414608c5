#include "cli/following.h"

#include <string.h>

#include "cli/cluster_info.h"
#include "cli/job_list.h"
#include "common/message.h"

enum {
    FIRST_PAUSE_MS = 4,
    LONGEST_PAUSE_MS = 256,
    PATIENCE_WITH_NODES_MS = 10 * 1000, /* Outlasts the restart of a daemon. */
};

void following_add(struct following *following, const struct job_row *row)
{
    following->jobs = xreallocarray(following->jobs, following->count + 1, sizeof *following->jobs);
    following->jobs[following->count++] = (struct followed_job){
        .id = { row->job->submission->id, row->is_task ? xasprintf("%u", row->task) : NULL },
        .before = message_copy(row->job),
        .latest = message_copy(row->job),
    };
}

static int compare_id_with_row(const void *id, const void *row)
{
    uint32_t left = *(const uint32_t *)id;
    uint32_t right = ((const struct job_row *)row)->job->status->id;
    return (left > right) - (left < right);
}

int following_refresh(struct following *following, struct error *err)
{
    cleanup_with(job_filter_clear) struct job_filter filter = { 0 };
    filter.scope = LIST_JOBS__SCOPE__HISTORY;
    for (size_t i = 0; i < following->count; i++)
        job_ids_add(&filter.ids, following->jobs[i].before->status->id, NULL);
    if (filter.ids.count == 0)
        return 0;
    cleanup_with(job_list_clear) struct job_list list = { 0 };
    if (job_list_load(&filter, &list, err) < 0)
        return -err->code;

    for (size_t i = 0; i < following->count; i++) {
        struct followed_job *job = &following->jobs[i];
        uint32_t id = job->before->status->id;
        const struct job_row *found =
            list.count ? bsearch(&id, list.rows, list.count, sizeof *list.rows, compare_id_with_row)
                       : NULL;
        if (!found)
            return error_set(err, ENOENT, "the scheduler no longer knows job %u", id);
        message_free(job->latest);
        job->latest = message_copy(found->job);
    }
    return 0;
}

static const char *silent_node_of(const JobStatus *status, const ClusterInfo *cluster)
{
    for (size_t i = 0; i < status->n_shares; i++) {
        const NodeInfo *node = cluster_find_node(cluster, status->shares[i]->node);
        if (node && !node->up && !status->shares[i]->has_ended)
            return node->name;
    }
    return NULL;
}

static int note_silence(struct following *following, unsigned pause_ms, struct error *err)
{
    automessage ClusterInfo *cluster = NULL;
    if (cluster_info_load(&cluster, err) < 0)
        return -err->code;
    for (size_t i = 0; i < following->count; i++) {
        struct followed_job *job = &following->jobs[i];
        const char *node = silent_node_of(job->latest->status, cluster);
        job->silence_ms = node ? job->silence_ms + pause_ms : 0;
        free(job->silent_node);
        job->silent_node = node ? xstrdup(node) : NULL;
    }
    return 0;
}

static bool any_is_busy(const struct following *following, job_test *is_busy)
{
    for (size_t i = 0; i < following->count; i++) {
        const struct followed_job *job = &following->jobs[i];
        if (!job->is_dropped && job->silence_ms < PATIENCE_WITH_NODES_MS && is_busy(job))
            return true;
    }
    return false;
}

int following_wait(struct following *following, job_test *is_busy, struct error *err)
{
    for (unsigned pause_ms = 0;;) {
        if (following_refresh(following, err) < 0 || note_silence(following, pause_ms, err) < 0)
            return -err->code;
        if (!any_is_busy(following, is_busy))
            return 0;
        if (pause_ms < LONGEST_PAUSE_MS)
            pause_ms = 2 * pause_ms ?: FIRST_PAUSE_MS;
        usleep(pause_ms * 1000);
    }
}

bool followed_job_is_resuming(const struct followed_job *job)
{
    return job->latest->status->state == JOB_STATE__RUNNING && job->latest->status->image;
}

bool followed_job_is_leaving(const struct followed_job *job)
{
    const JobStatus *status = job->latest->status;
    if (status->attempt != job->before->status->attempt)
        return false;
    return status->state == JOB_STATE__DISPLACED || status->state == JOB_STATE__COMPLETING ||
           (job_has_attempt(job->latest) && status->departure != DEPARTURE__STAYS);
}

char *followed_job_restart_text(const struct followed_job *job)
{
    const char *note = job->latest->status->note;
    bool is_news = note && strcmp(note, job->before->status->note ?: "") != 0;
    return xasprintf("starts again from the top%s%s", is_news ? ": " : "", is_news ? note : "");
}

void following_clear(struct following *following)
{
    for (size_t i = 0; i < following->count; i++) {
        struct followed_job *job = &following->jobs[i];
        free(job->id.tasks);
        message_free(job->before);
        message_free(job->latest);
        free(job->silent_node);
    }
    free(following->jobs);
    *following = (struct following){ 0 };
}
