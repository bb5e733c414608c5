#include "cli/why/explain.h"

#include <string.h>

#include "cli/slurm/job_text.h"
#include "cli/why/story.h"
#include "common/job_state.h"

enum {
    MOST_EXAMPLES = 8
};

/* The rows that get a paragraph. */
struct examples {
    const struct job_row *rows[MOST_EXAMPLES];
    size_t count;
};

static bool are_alike(const JobInfo *a, const JobInfo *b)
{
    return a->status->state == b->status->state && strcmp(job_reason(a), job_reason(b)) == 0;
}

/* The first of each kind. Among several tasks, that one has completed needs no explaining. */
static struct examples choose_examples(const struct job_row *rows, size_t count)
{
    struct examples examples = { 0 };
    for (size_t i = 0; i < count && examples.count < MOST_EXAMPLES; i++) {
        bool is_new = count == 1 || rows[i].job->status->state != JOB_STATE__COMPLETED;
        for (size_t j = 0; is_new && j < examples.count; j++)
            is_new = !are_alike(examples.rows[j]->job, rows[i].job);
        if (is_new)
            examples.rows[examples.count++] = &rows[i];
    }
    return examples;
}

static void tell_story(const struct job_row *row, const struct other_jobs *others, FILE *stream)
{
    autofree char *task = row->is_task ? xasprintf("%u", row->task) : NULL;
    autofree char *id =
        job_id_format(&(struct job_id){ row->job->submission->id, task ?: (char *)row->tasks });
    autofree char *title = xasprintf("Job %s (%s)", id, request_of(row)->name);
    struct story story = { .stream = stream,
                           .others = others,
                           .row = row,
                           .job = row->job,
                           .request = request_of(row),
                           .status = status_of(row),
                           .now = row->now,
                           .id = id,
                           .title = title };
    if (story.status->state == JOB_STATE__PENDING)
        tell_waiting(&story);
    else if (job_state_is_final(story.status->state))
        tell_ending(&story);
    else
        tell_running(&story);
    tell_history(&story);
}

static void tell_totals(const struct job_row *rows, size_t count, FILE *stream)
{
    struct task_tally tally = { 0 };
    for (size_t i = 0; i < count; i++)
        task_tally_add(&tally, &rows[i]);
    autofree char *tasks = task_tally_text(&tally);
    say(&(struct story){ .stream = stream }, "Array %u (%s) has %s.", rows->job->submission->id,
        request_of(rows)->name, tasks);
}

char *explain_jobs(const struct job_row *rows, size_t count, const struct other_jobs *others)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    if (count > 1)
        tell_totals(rows, count, stream);
    struct examples examples = choose_examples(rows, count);
    for (size_t i = 0; i < examples.count; i++) {
        if (count > 1)
            fputc('\n', stream);
        tell_story(examples.rows[i], others, stream);
    }
    fclose(stream);
    return text;
}

static bool list_others(const struct job_row *row, struct job_ids *ids)
{
    const Obstacle *obstacle = row->job->obstacle;
    if (obstacle && obstacle->has_yields_to)
        job_ids_add(ids, obstacle->yields_to, NULL);
    for (size_t i = 0; obstacle && i < obstacle->n_holders && i < MOST_NAMED; i++)
        job_ids_add(ids, obstacle->holders[i], NULL);

    bool is_singleton = false;
    size_t indexes[MOST_NAMED];
    size_t named = named_dependencies(row->job, row->now, indexes);
    for (size_t i = 0; i < named; i++) {
        const Dependency *dependency = request_of(row)->dependencies[indexes[i]];
        if (dependency->kind == DEPENDENCY__KIND__SINGLETON)
            is_singleton = true;
        else
            job_ids_add(ids, dependency->job, NULL);
    }
    return is_singleton;
}

bool explain_list_others(const struct job_row *rows, size_t count, struct job_ids *ids)
{
    struct examples examples = choose_examples(rows, count);
    bool seeks_namesakes = false;
    for (size_t i = 0; i < examples.count; i++)
        seeks_namesakes |= list_others(examples.rows[i], ids);
    return seeks_namesakes;
}
