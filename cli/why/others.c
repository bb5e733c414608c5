/* Sentences on the jobs that are in another's way. */
#include <inttypes.h>

#include "cli/slurm/job_text.h"
#include "cli/why/story.h"
#include "common/job_state.h"
#include "common/task_set.h"

static const char *const state_words[] = {
    [JOB_STATE__PENDING] = "waiting",
    [JOB_STATE__RUNNING] = "running",
    [JOB_STATE__DISPLACED] = "making way",
    [JOB_STATE__COMPLETING] = "stopping",
    [JOB_STATE__FROZEN] = "frozen",
    [JOB_STATE__COMPLETED] = "completed",
    [JOB_STATE__FAILED] = "failed",
    [JOB_STATE__CANCELLED] = "cancelled",
    [JOB_STATE__TIMEOUT] = "timed out",
    [JOB_STATE__OUT_OF_MEMORY] = "out of memory",
    [JOB_STATE__PREEMPTED] = "preempted",
    [JOB_STATE__NODE_FAIL] = "lost with a node",
    [JOB_STATE__DEADLINE] = "past the deadline",
};

static struct task_set tasks_of(const struct job_row *row)
{
    struct task_set tasks = { 0 };
    struct error ignored;
    if (row->tasks)
        task_set_parse(row->tasks, &tasks, &ignored);
    return tasks;
}

void task_tally_add(struct task_tally *tally, const struct job_row *row)
{
    cleanup_with(task_set_clear) struct task_set tasks = tasks_of(row);
    uint64_t count = row->tasks ? task_set_size(&tasks) : 1;
    size_t state = status_of(row)->state;
    tally->in_state[state < ARRAY_LENGTH(state_words) ? state : JOB_STATE__FAILED] += count;
    tally->total += count;
}

char *task_tally_text(const struct task_tally *tally)
{
    autowords struct words parts = { 0 };
    for (size_t i = 0; i < ARRAY_LENGTH(state_words); i++)
        if (tally->in_state[i])
            words_take(&parts, xasprintf("%" PRIu64 " %s", tally->in_state[i], state_words[i]));
    autofree char *list = phrase_list(&parts, "and");
    return xasprintf("%s: %s", phrase_count(tally->total, "task").text, list);
}

static const JobInfo *find(const struct story *story, uint32_t id)
{
    for (size_t i = 0; i < story->others->count; i++)
        if (story->others->items[i]->status->id == id)
            return story->others->items[i];
    return NULL;
}

static struct phrase name_of(const struct job_row *row)
{
    const Submission *submission = row->job->submission;
    if (row->is_task)
        return phrase_format("job %u_%u of %s", submission->id, row->task, submission->user);
    return phrase_format("job %u of %s", submission->id, submission->user);
}

struct phrase other_job_name(const struct story *story, uint32_t id)
{
    const JobInfo *job = find(story, id);
    if (!job)
        return phrase_format("job %u", id);
    struct job_row row = job_row_of(job, story->now);
    return name_of(&row);
}

static void tell_of_row(struct story *story, const struct job_row *row)
{
    const JobStatus *status = status_of(row);
    struct phrase name = name_of(row);
    struct phrase end = phrase_instant(job_end_ms(row), story->now);
    autofree char *nodes = job_node_list(status);
    if (job_state_is_final(status->state))
        say(story, "%s ended as %s at %s.", name.text, job_state_name(status->state), end.text);
    else if (status->state == JOB_STATE__PENDING && row->job->has_expected_start)
        say(story, "%s is waiting (%s), and is expected to start at %s.", name.text,
            job_reason(row->job), phrase_instant(row->job->expected_start, story->now).text);
    else if (status->state == JOB_STATE__PENDING)
        say(story, "%s is waiting (%s).", name.text, job_reason(row->job));
    else if (status->state != JOB_STATE__RUNNING)
        say(story, "%s is %s on %s.", name.text, state_words[status->state], nodes);
    else if (status->time_limit_s)
        say(story, "%s runs on %s until %s at the latest.", name.text, nodes, end.text);
    else
        say(story, "%s runs on %s with no time limit.", name.text, nodes);
}

void tell_of_job(struct story *story, uint32_t id)
{
    const JobInfo *job = find(story, id);
    if (!job)
        return;
    struct job_row row = job_row_of(job, story->now);
    tell_of_row(story, &row);
}

static bool has_task(const struct job_row *row, uint32_t task)
{
    cleanup_with(task_set_clear) struct task_set tasks = tasks_of(row);
    return row->is_task ? row->task == task : task_set_contains(&tasks, task);
}

static void tell_of_task(struct story *story, uint32_t array, uint32_t task)
{
    for (size_t i = 0; i < story->others->count; i++) {
        struct job_row row = job_row_of(story->others->items[i], story->now);
        if (row.job->submission->id == array && has_task(&row, task)) {
            row.is_task = true;
            row.task = task;
            tell_of_row(story, &row);
            return;
        }
    }
}

void tell_of_dependency(struct story *story, const Dependency *dependency)
{
    if (dependency->has_array_task) {
        tell_of_task(story, dependency->job, dependency->array_task);
        return;
    }
    const Submission *array = NULL;
    struct task_tally tally = { 0 };
    for (size_t i = 0; i < story->others->count; i++) {
        struct job_row row = job_row_of(story->others->items[i], story->now);
        if (row.job->submission->id == dependency->job && request_of(&row)->array_tasks) {
            array = row.job->submission;
            task_tally_add(&tally, &row);
        }
    }
    if (!array) {
        tell_of_job(story, dependency->job);
    } else if (dependency->kind == DEPENDENCY__KIND__AFTERCORR && story->row->is_task) {
        tell_of_task(story, dependency->job, story->row->task);
    } else {
        autofree char *tasks = task_tally_text(&tally);
        say(story, "Array %u of %s has %s.", array->id, array->user, tasks);
    }
}
