#include "scheduler/core/dependency.h"

#include <string.h>

#include "common/message.h"
#include "scheduler/core/dormancy.h"
#include "scheduler/core/ending.h"
#include "scheduler/core/job.h"
#include "scheduler/core/namesakes.h"

#define KIND(name) DEPENDENCY__KIND__##name
#define MARK(name) DEPENDENCY_MARK__##name

/* One dependency of one submission, filed under the job that it names. */
struct watch {
    uint32_t submission, index;
    Dependency__Kind kind;
    bool names_task;
    uint32_t task;
};

/* What has become of some of the jobs that a dependency names. */
struct news {
    bool any_begun, any_completed, any_failed;
    int64_t last_begun;
    bool is_of_array;
    GString *completed, *failed; /* Their tasks, for AFTERCORR. NULL if there are none. */
};

static void news_clear(struct news *news)
{
    if (news->completed)
        g_string_free(news->completed, true);
    if (news->failed)
        g_string_free(news->failed, true);
}

static struct submission *submission_with(const struct core *core, uint32_t id)
{
    return g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
}

static bool text_has_task(const char *text, uint32_t task)
{
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    struct error ignored;
    return text && task_set_parse(text, &tasks, &ignored) == 0 && task_set_contains(&tasks, task);
}

static bool stands_for(const JobStatus *status, uint32_t task)
{
    return status->has_array_task ? status->array_task == task
                                  : text_has_task(status->array_tasks, task);
}

static void gather(struct news *news, const struct watch *watch, const JobStatus *status)
{
    bool has_ended = job_state_is_final(status->state);
    if ((!has_ended && status->attempt == 0) ||
        (watch->names_task && !stands_for(status, watch->task)))
        return;
    news->any_begun = true;
    /* One that has been requeued has no start time, though it has begun. */
    int64_t begun = status->has_start_time ? status->start_time
                    : status->attempt      ? status->attempt_start
                                           : status->end_time;
    news->last_begun = MAX(news->last_begun, begun);
    news->is_of_array |= status->has_array_task || status->array_tasks;
    if (!has_ended)
        return;
    bool has_completed = status->state == JOB_STATE__COMPLETED;
    *(has_completed ? &news->any_completed : &news->any_failed) = true;
    if (watch->kind != KIND(AFTERCORR) || !news->is_of_array)
        return;
    GString **tasks = has_completed ? &news->completed : &news->failed;
    *tasks = *tasks ? g_string_append_c(*tasks, ',') : g_string_new("");
    if (status->has_array_task)
        g_string_append_printf(*tasks, "%u", status->array_task);
    else
        g_string_append(*tasks, status->array_tasks);
}

static DependencyMark mark_of(const JobStatus *status, size_t index)
{
    return index < status->dependency_marks.len ? status->dependency_marks.data[index]
                                                : MARK(UNMET);
}

static bool is_open(DependencyMark mark)
{
    return mark == MARK(UNMET) || mark == MARK(MET_AT_END);
}

DependencyMark dependencies_verdict(const struct job *job)
{
    const JobRequest *request = job->submission->record->request;
    size_t met = 0, never = 0;
    for (size_t i = 0; i < request->n_dependencies; i++) {
        met += mark_of(job->status, i) == MARK(MET);
        never += mark_of(job->status, i) == MARK(NEVER);
    }
    size_t needed =
        request->needs_one_dependency ? MIN(request->n_dependencies, 1) : request->n_dependencies;
    if (met >= needed)
        return MARK(MET);
    return request->n_dependencies - never < needed ? MARK(NEVER) : MARK(UNMET);
}

static bool awaits(const struct job *job, size_t index)
{
    return job->status->state == JOB_STATE__PENDING && !job->status->has_eligible_time &&
           is_open(mark_of(job->status, index));
}

/* `from` is when a mark of MET takes effect. */
static void set_mark(struct core *core, struct job *job, size_t index, DependencyMark mark,
                     int64_t from)
{
    if (mark == mark_of(job->status, index))
        return;
    const JobRequest *request = job->submission->record->request;
    JobStatus *status = job_edit(core, job);
    if (!status->has_dependency_marks)
        MESSAGE_SET(status, dependency_marks,
                    ((ProtobufCBinaryData){ request->n_dependencies,
                                            xcalloc(request->n_dependencies, 1) }));
    status->dependency_marks.data[index] = (uint8_t)mark;
    if (mark == MARK(MET) &&
        (!status->has_not_before || (from < status->not_before) == request->needs_one_dependency))
        MESSAGE_SET(status, not_before, from);
    job_commit(core, job);
    bool dies = request->has_dies_with_dependency ? request->dies_with_dependency
                                                  : core->site->kills_invalid_dependents;
    /* Nobody should sit at a terminal and wait for what cannot come. */
    if ((dies || request->interactive) && dependencies_verdict(job) == MARK(NEVER))
        g_array_append_val(core->doomed, job->id);
}

static void mark_tasks(struct core *core, const struct submission *array, size_t index,
                       const GString *text, DependencyMark mark)
{
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    struct error ignored;
    if (!text || task_set_parse(text->str, &tasks, &ignored) < 0)
        return;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    jobs_with_tasks(array, &tasks, ids);
    for (unsigned i = 0; i < ids->len; i++) {
        struct job *job = job_find(core, g_array_index(ids, uint32_t, i));
        if (awaits(job, index) && job_has_any_task(job, &tasks))
            set_mark(core, job_narrow(core, job, &tasks), index, mark, 0);
    }
}

static DependencyMark next_mark(Dependency__Kind kind, DependencyMark mark, bool any_failed,
                                bool all_begun, bool all_ended)
{
    switch (kind) {
    case KIND(AFTER):
        return all_begun ? MARK(MET) : mark;
    case KIND(AFTERNOTOK):
        if (any_failed || mark == MARK(MET_AT_END))
            return all_ended ? MARK(MET) : MARK(MET_AT_END);
        return all_ended ? MARK(NEVER) : mark;
    case KIND(AFTEROK):
        return any_failed ? MARK(NEVER) : all_ended ? MARK(MET) : mark;
    default:
        return all_ended ? MARK(MET) : mark;
    }
}

static void deliver(struct core *core, uint32_t named, const struct watch *watch,
                    const struct news *news)
{
    struct submission *dependent = submission_with(core, watch->submission);
    const struct submission *whole = watch->names_task ? NULL : submission_with(core, named);
    bool all_begun = whole ? whole->unstarted == 0 : news->any_begun;
    bool all_ended = whole ? whole->unfinished == 0 : news->any_completed || news->any_failed;
    if (!dependent)
        return;
    Dependency__Kind kind = watch->kind;
    if (kind == KIND(AFTERCORR) && dependent->array && news->is_of_array && !watch->names_task) {
        mark_tasks(core, dependent, watch->index, news->failed, MARK(NEVER));
        mark_tasks(core, dependent, watch->index, news->completed, MARK(MET));
        kind = KIND(AFTERANY); /* For tasks that have no counterpart. */
    } else if (kind == KIND(AFTERCORR)) {
        kind = KIND(AFTEROK);
    }
    if (next_mark(kind, MARK(UNMET), news->any_failed, all_begun, all_ended) == MARK(UNMET))
        return;
    for (const GList *item = dependent->jobs.head; item; item = item->next) {
        struct job *job = item->data;
        job_rouse(core, job);
        if (!awaits(job, watch->index))
            continue;
        int64_t delay_s = dependent->record->request->dependencies[watch->index]->delay_s;
        set_mark(core, job, watch->index,
                 next_mark(kind, mark_of(job->status, watch->index), news->any_failed, all_begun,
                           all_ended),
                 delay_s ? news->last_begun + delay_s * 1000 : 0);
    }
}

static void tell_watchers(struct core *core, uint32_t named, const struct job *job, bool is_over)
{
    const GArray *watches = g_hash_table_lookup(core->dependents, GUINT_TO_POINTER(named));
    for (unsigned i = 0; watches && i < watches->len; i++) {
        const struct watch *watch = &g_array_index(watches, struct watch, i);
        cleanup_with(news_clear) struct news news = { 0 };
        gather(&news, watch, job->status);
        if (news.any_begun)
            deliver(core, named, watch, &news);
    }
    if (watches && is_over)
        g_hash_table_remove(core->dependents, GUINT_TO_POINTER(named));
}

void release_if_first_of_name(struct core *core, struct submission *submission)
{
    if (!submission || !submission->is_singleton || !is_oldest_namesake(submission))
        return;
    for (const GList *item = submission->jobs.head; item; item = item->next) {
        job_rouse(core, item->data);
        const JobRequest *request = submission->record->request;
        for (size_t i = 0; i < request->n_dependencies; i++)
            if (request->dependencies[i]->kind == KIND(SINGLETON) && awaits(item->data, i))
                set_mark(core, item->data, i, MARK(MET), 0);
    }
}

void dependencies_hear_of(struct core *core, const struct job *job)
{
    struct submission *submission = job->submission;
    if (job->tasks.count)
        jobs_spell_tasks(core);
    if (job->id != submission->id)
        tell_watchers(core, job->id, job, job_state_is_final(job->status->state));
    tell_watchers(core, submission->id, job, submission->unfinished == 0);
    if (submission->unfinished == 0)
        dependencies_leave_name(core, submission);
}

static struct watch watch_for(const JobRequest *request, uint32_t submission, size_t index)
{
    const Dependency *dependency = request->dependencies[index];
    return (struct watch){ submission, (uint32_t)index, dependency->kind,
                           dependency->has_array_task, dependency->array_task };
}

static bool is_under_way(const struct core *core, uint32_t id)
{
    const struct submission *submission = submission_with(core, id);
    const struct job *job = submission ? NULL : job_find(core, id);
    /* During a restart, its jobs may be yet to come. */
    return core->is_restoring || (submission && submission->unfinished) ||
           (job && !job_state_is_final(job->status->state));
}

void dependencies_watch(struct core *core, struct submission *submission)
{
    if (!submission->older)
        namesakes_add(core, submission);
    const JobRequest *request = submission->record->request;
    for (size_t i = 0; i < request->n_dependencies; i++) {
        void *named = GUINT_TO_POINTER(request->dependencies[i]->job);
        submission->is_singleton |= request->dependencies[i]->kind == KIND(SINGLETON);
        if (request->dependencies[i]->kind == KIND(SINGLETON) ||
            !is_under_way(core, request->dependencies[i]->job))
            continue;
        GArray *watches = g_hash_table_lookup(core->dependents, named);
        if (!watches) {
            watches = g_array_new(false, false, sizeof(struct watch));
            g_hash_table_insert(core->dependents, named, watches);
        }
        struct watch watch = watch_for(request, submission->id, i);
        g_array_append_val(watches, watch);
    }
}

void dependencies_unwatch(struct core *core, struct submission *submission)
{
    const JobRequest *request = submission->record->request;
    for (size_t i = 0; i < request->n_dependencies; i++) {
        GArray *watches =
            g_hash_table_lookup(core->dependents, GUINT_TO_POINTER(request->dependencies[i]->job));
        for (unsigned w = watches ? watches->len : 0; w-- > 0;)
            if (g_array_index(watches, struct watch, w).submission == submission->id)
                g_array_remove_index(watches, w);
    }
    submission->is_singleton = false;
}

void dependencies_leave_name(struct core *core, struct submission *submission)
{
    bool was_oldest = is_oldest_namesake(submission);
    struct submission *oldest = namesakes_remove(core, submission);
    submission->older = submission->younger = NULL;
    if (was_oldest)
        release_if_first_of_name(core, oldest);
}

static const GPtrArray *ended_under(const struct submitter *submitter, uint32_t id)
{
    return submitter->ended ? g_hash_table_lookup(submitter->ended, GUINT_TO_POINTER(id)) : NULL;
}

static struct news news_so_far(const struct core *core, uint32_t named, const struct watch *watch,
                               const struct submitter *submitter)
{
    struct news news = { 0 };
    const GPtrArray *ended = ended_under(submitter, named);
    for (unsigned i = 0; ended && i < ended->len; i++)
        gather(&news, watch, ended->pdata[i]);
    const struct submission *whole = submission_with(core, named);
    const struct job *task = whole ? NULL : job_find(core, named);
    if (task)
        gather(&news, watch, task->status);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    struct task_run run = { watch->task, watch->task, 1 };
    if (whole && watch->names_task)
        jobs_with_tasks(whole, &(struct task_set){ &run, 1, 0 }, ids);
    for (unsigned i = 0; i < ids->len; i++)
        gather(&news, watch, job_find(core, g_array_index(ids, uint32_t, i))->status);
    for (const GList *item = whole && !watch->names_task ? whole->jobs.head : NULL; item;
         item = item->next)
        if (((struct job *)item->data)->status) /* A dormant one has no news. */
            gather(&news, watch, ((struct job *)item->data)->status);
    return news;
}

void dependencies_catch_up(struct core *core, struct submission *submission,
                           const struct submitter *submitter)
{
    const JobRequest *request = submission->record->request;
    for (size_t i = 0; i < request->n_dependencies; i++) {
        if (request->dependencies[i]->kind == KIND(SINGLETON))
            continue;
        uint32_t named = request->dependencies[i]->job;
        struct watch watch = watch_for(request, submission->id, i);
        cleanup_with(news_clear) struct news news = news_so_far(core, named, &watch, submitter);
        if (news.any_begun)
            deliver(core, named, &watch, &news);
    }
    release_if_first_of_name(core, submission);
}

static int check_dependency(const struct core *core, const Dependency *dependency,
                            const struct submitter *submitter, struct error *err)
{
    const struct submission *whole = submission_with(core, dependency->job);
    const GPtrArray *ended = ended_under(submitter, dependency->job);
    if (!whole && !job_find(core, dependency->job) && (!ended || ended->len == 0))
        return error_set(err, ENOENT, "there has never been a job %u", dependency->job);
    bool has_task = whole && whole->array &&
                    text_has_task(whole->record->request->array_tasks, dependency->array_task);
    for (unsigned i = 0; !whole && ended && i < ended->len; i++)
        has_task |= stands_for(ended->pdata[i], dependency->array_task);
    if (dependency->has_array_task && !has_task)
        return error_set(err, ENOENT, "job %u is no array with a task %u", dependency->job,
                         dependency->array_task);
    return 0;
}

int dependencies_check(const struct core *core, const JobRequest *request,
                       const struct submitter *submitter, struct error *err)
{
    for (size_t i = 0; i < request->n_dependencies; i++) {
        const Dependency *dependency = request->dependencies[i];
        if (dependency->kind > KIND(SINGLETON))
            return error_set(err, ENOTSUP, "this scheduler does not know that kind of dependency");
        if (dependency->kind != KIND(SINGLETON) &&
            check_dependency(core, dependency, submitter, err) < 0)
            return error_prefix(err, "--dependency");
    }
    return 0;
}

int dependencies_check_cycle(const struct core *core, uint32_t id, const JobRequest *request,
                             struct error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GQueue) open = g_queue_new();
    for (; request; request = g_queue_pop_head(open)) {
        for (size_t i = 0; i < request->n_dependencies; i++) {
            const Submission *named = core_find_submission(core, request->dependencies[i]->job);
            if (named && named->id == id)
                return error_set(err, ELOOP, "the job would wait for itself");
            if (named && submission_with(core, named->id)->unfinished &&
                g_hash_table_add(seen, GUINT_TO_POINTER(named->id)))
                g_queue_push_tail(open, named->request);
        }
    }
    return 0;
}

void dependencies_end_doomed(struct core *core)
{
    for (unsigned i = 0; i < core->doomed->len; i++) {
        struct job *job = job_find(core, g_array_index(core->doomed, uint32_t, i));
        if (job && job->status->state == JOB_STATE__PENDING)
            job_give_up(core, job, JOB_STATE__CANCELLED, "its dependencies could never be met");
    }
    g_array_set_size(core->doomed, 0);
}
