#include <string.h>

#include "cli/job_waiting.h"
#include "cli/why/story.h"
#include "common/job_state.h"

static size_t count_marked(const JobInfo *job, int64_t now, DependencyMark mark)
{
    size_t count = 0;
    for (size_t i = 0; i < job->submission->request->n_dependencies; i++)
        count += job_dependency_progress(job, i, now) == mark;
    return count;
}

/* Of the dependencies that matter: the failed ones if they doom the job, else the unmet. */
static DependencyMark telling_mark(const JobInfo *job, int64_t now)
{
    const JobRequest *request = job->submission->request;
    size_t dooming = request->needs_one_dependency ? request->n_dependencies : 1;
    return count_marked(job, now, DEPENDENCY_MARK__NEVER) >= dooming ? DEPENDENCY_MARK__NEVER
                                                                     : DEPENDENCY_MARK__UNMET;
}

size_t named_dependencies(const JobInfo *job, int64_t now, size_t indexes[MOST_NAMED])
{
    if (!job_has_open_dependencies(job, now))
        return 0;
    DependencyMark mark = telling_mark(job, now);
    size_t count = 0;
    for (size_t i = 0; i < job->submission->request->n_dependencies && count < MOST_NAMED; i++)
        if (job_dependency_progress(job, i, now) == mark)
            indexes[count++] = i;
    return count;
}

/* "job 7 to end" */
static struct phrase condition_of(const struct story *story, const Dependency *dependency)
{
    struct phrase job = dependency->has_array_task
                            ? phrase_format("job %u_%u", dependency->job, dependency->array_task)
                            : phrase_format("job %u", dependency->job);
    switch (dependency->kind) {
    case DEPENDENCY__KIND__AFTER:
        if (!dependency->delay_s)
            return phrase_format("%s to start", job.text);
        return phrase_format("%s to pass from the start of %s",
                             phrase_duration(dependency->delay_s).text, job.text);
    case DEPENDENCY__KIND__AFTEROK:
        return phrase_format("%s to succeed", job.text);
    case DEPENDENCY__KIND__AFTERNOTOK:
        return phrase_format("%s to fail", job.text);
    case DEPENDENCY__KIND__AFTERCORR:
        return phrase_format("%s%s to succeed",
                             story->request->array_tasks ? "the matching task of " : "", job.text);
    case DEPENDENCY__KIND__SINGLETON:
        return phrase_format("its user's earlier jobs of the same name to end");
    default:
        return phrase_format("%s to end", job.text);
    }
}

static char *list_conditions(const struct story *story)
{
    size_t indexes[MOST_NAMED];
    size_t named = named_dependencies(story->job, story->now, indexes);
    size_t all = count_marked(story->job, story->now, telling_mark(story->job, story->now));
    autowords struct words items = { 0 };
    for (size_t i = 0; i < named; i++)
        words_add(&items, condition_of(story, story->request->dependencies[indexes[i]]).text);
    if (all > named || named == 0)
        words_take(&items, named ? xasprintf("%zu more", all - named) : xstrdup("other jobs"));
    return phrase_list(&items, story->request->needs_one_dependency ? "or" : "and");
}

static void tell_of_namesake(struct story *story)
{
    const Submission *own = story->job->submission;
    for (size_t i = 0; i < story->others->count; i++) {
        const JobInfo *other = story->others->items[i];
        if (other->submission->uid == own->uid && other->submission->id < own->id &&
            !job_state_is_final(other->status->state) &&
            strcmp(other->submission->request->name, own->request->name) == 0) {
            tell_of_job(story, other->status->id);
            return;
        }
    }
}

static void tell_of_named(struct story *story)
{
    size_t indexes[MOST_NAMED];
    size_t named = named_dependencies(story->job, story->now, indexes);
    for (size_t i = 0; i < named; i++) {
        const Dependency *dependency = story->request->dependencies[indexes[i]];
        if (dependency->kind == DEPENDENCY__KIND__SINGLETON)
            tell_of_namesake(story);
        else
            tell_of_dependency(story, dependency);
    }
}

void tell_dependencies(struct story *story)
{
    autofree char *conditions = list_conditions(story);
    say(story, "%s is waiting for %s.", story_subject(story), conditions);
    tell_of_named(story);
}

void tell_failed_dependencies(struct story *story, const char *outcome)
{
    autofree char *conditions = list_conditions(story);
    say(story, "%s %s: it needed %s, which can no longer happen.", story_subject(story), outcome,
        conditions);
    tell_of_named(story);
}
