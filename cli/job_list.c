#include "cli/job_list.h"

#include <string.h>

#include "cli/connection.h"
#include "common/job_state.h"
#include "common/message.h"
#include "common/task_set.h"

#define autotasks cleanup_with(task_set_clear)

static bool passes_words(const struct words *wanted, const char *word)
{
    return wanted->count == 0 || (word && words_contain(wanted, word));
}

static bool passes_in_any_case(const struct words *wanted, const char *word)
{
    return wanted->count == 0 || (word && words_contain_in_any_case(wanted, word));
}

static bool passes_partitions(const struct words *wanted, const JobInfo *job)
{
    if (job_is_placed(job) || wanted->count == 0)
        return passes_words(wanted, job->status->partition);
    for (size_t i = 0; i < job->submission->n_partitions; i++)
        if (words_contain(wanted, job->submission->partitions[i]))
            return true;
    return false;
}

static bool passes_nodes(const struct hostlist *wanted, const JobInfo *job)
{
    for (size_t i = 0; job_is_placed(job) && i < job->status->n_shares; i++)
        if (nodes_contain(wanted, job->status->shares[i]->node))
            return true;
    return wanted->count == 0;
}

static bool passes_states(const struct job_filter *filter, const JobInfo *job)
{
    const struct shown_state *state =
        filter->scope == LIST_JOBS__SCOPE__HISTORY ? job_account_state(job) : job_queue_state(job);
    return !filter->states || (filter->states & (1U << (state - shown_states)));
}

static bool passes_groups(const struct uids *wanted, uint32_t gid)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->items[i] == gid)
            return true;
    return wanted->count == 0;
}

static bool passes_constraints(const struct words *wanted, const char *constraint)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!constraint || !strstr(constraint, wanted->items[i]))
            return false;
    return true;
}

static bool passes_range(struct range wanted, uint64_t number)
{
    return wanted.most == 0 || (number >= wanted.least && number <= wanted.most);
}

/* Only the accounts have these filters. */
static bool passes_details(const struct job_filter *filter, const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    struct job_totals totals = job_totals(job);
    return passes_groups(&filter->groups, job->submission->gid) &&
           passes_in_any_case(&filter->reasons, job_reason(job)) &&
           passes_constraints(&filter->constraints, request->constraint) &&
           passes_range(filter->node_count, totals.nodes) &&
           passes_range(filter->cpus, totals.cpus) &&
           passes_range(filter->time_limit_s, job->status->time_limit_s ?: UINT32_MAX);
}

/* The scheduler has applied the users and the window. */
static bool passes(const struct job_filter *filter, const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    return passes_states(filter, job) && passes_words(&filter->names, request->name) &&
           passes_in_any_case(&filter->accounts, job_shown_account(job->submission)) &&
           passes_in_any_case(&filter->qos, job_shown_qos(job->submission)) &&
           passes_words(&filter->wckeys, request->wckey) &&
           passes_partitions(&filter->partitions, job) && passes_nodes(&filter->nodes, job) &&
           (filter->scope != LIST_JOBS__SCOPE__HISTORY || passes_details(filter, job));
}

static void add_row(struct job_list *list, struct job_row row)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        list->rows = xreallocarray(list->rows, list->capacity, sizeof row);
    }
    list->rows[list->count++] = row;
}

static void add_each_task(struct job_list *list, struct job_row row, const struct task_set *tasks)
{
    row.tasks = NULL;
    row.is_task = true;
    for (size_t i = 0; i < tasks->count; i++)
        for (row.task = tasks->runs[i].first;; row.task += tasks->runs[i].step) {
            add_row(list, row);
            if (row.task >= tasks->runs[i].last)
                break;
        }
}

/* Both the scheduler's texts and the filter's have been checked. */
static struct task_set tasks_of(const char *text)
{
    struct task_set tasks = { 0 };
    struct error ignored;
    task_set_parse(text, &tasks, &ignored);
    return tasks;
}

/* wanted is NULL for all of the row's tasks. */
static void add_tasks(struct job_list *list, struct job_row row, const struct task_set *wanted,
                      bool unfold)
{
    if (!row.tasks || (!wanted && !unfold)) {
        if (!wanted || (row.is_task && task_set_contains(wanted, row.task)))
            add_row(list, row);
        return;
    }
    autotasks struct task_set all = tasks_of(row.tasks);
    autotasks struct task_set some =
        wanted ? task_set_extract(&all, wanted) : (struct task_set){ 0 };
    struct task_set *chosen = wanted ? &some : &all;
    if (unfold || task_set_size(chosen) <= 1) {
        add_each_task(list, row, chosen);
        return;
    }
    char *text = task_set_format(chosen);
    words_take(&list->texts, text);
    row.tasks = text;
    add_row(list, row);
}

/* wanted_tasks holds the tasks of each of the filter's ids. */
static void add_job(struct job_list *list, const struct job_filter *filter,
                    const struct task_set *wanted_tasks, const JobInfo *job, int64_t now)
{
    const struct job_id *own = job_ids_find(&filter->ids, job->status->id);
    const struct job_id *array = job_ids_find(&filter->ids, job->submission->id);
    struct job_row row = job_row_of(job, now);
    row.cluster = list->cluster;
    if (filter->ids.count == 0 || (own && !own->tasks) || (array && !array->tasks))
        add_tasks(list, row, NULL, filter->unfold_arrays);
    else if (array)
        add_tasks(list, row, &wanted_tasks[array - filter->ids.items], filter->unfold_arrays);
}

void job_list_add_page(struct job_list *list, struct job_filter *filter, const Reply *page)
{
    job_ids_merge(&filter->ids);
    list->cluster = list->cluster ?: xstrdup(page->cluster_name ?: "");
    size_t id_count = filter->ids.count;
    autofree struct task_set *wanted_tasks = xcalloc(id_count, sizeof *wanted_tasks);
    for (size_t i = 0; i < id_count; i++)
        if (filter->ids.items[i].tasks)
            wanted_tasks[i] = tasks_of(filter->ids.items[i].tasks);

    for (size_t i = 0; i < page->n_jobs; i++)
        if (passes(filter, page->jobs[i]))
            add_job(list, filter, wanted_tasks, page->jobs[i], page->now);
    list->jobs_seen += page->n_jobs;

    for (size_t i = 0; i < id_count; i++)
        task_set_clear(&wanted_tasks[i]);
}

struct loading {
    struct job_filter *filter;
    struct job_list *list;
    struct sheet *sheet; /* Takes the rows out of the list. May be NULL. */
};

static void read_page(void *context, const Reply *page, bool is_first)
{
    const struct loading *loading = context;
    struct job_list *list = loading->list;
    if (is_first)
        list->count = list->jobs_seen = 0;
    job_list_add_page(list, loading->filter, page);
    if (!loading->sheet)
        return;
    if (is_first)
        sheet_forget_rows(loading->sheet);
    for (size_t i = 0; i < list->count; i++)
        sheet_add(loading->sheet, &list->rows[i]);
    list->count = 0;
}

int job_list_load_sheet(struct job_filter *filter, struct sheet *sheet, struct job_list *out,
                        struct error *err)
{
    job_ids_merge(&filter->ids);
    autofree uint32_t *ids = xcalloc(filter->ids.count, sizeof *ids);
    for (size_t i = 0; i < filter->ids.count; i++)
        ids[i] = filter->ids.items[i].id;

    ListJobs list_jobs = LIST_JOBS__INIT;
    list_jobs.ids = ids;
    list_jobs.n_ids = filter->ids.count;
    list_jobs.uids = filter->users.items;
    list_jobs.n_uids = filter->users.count;
    list_jobs.scope = filter->scope;
    MESSAGE_SET(&list_jobs, since, filter->since);
    MESSAGE_SET(&list_jobs, until, filter->until);
    MESSAGE_SET(&list_jobs, with_steps, filter->with_steps);
    MESSAGE_SET(&list_jobs, with_starts, filter->with_starts);
    MESSAGE_SET(&list_jobs, with_factors, filter->with_factors);
    MESSAGE_SET(&list_jobs, with_obstacles, filter->with_obstacles);
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_LIST_JOBS;
    request.list_jobs = &list_jobs;

    struct job_list list = { .arena = arena_new() };
    struct page_reader reader = { read_page, &(struct loading){ filter, &list, sheet }, list.arena,
                                  !sheet };
    if (scheduler_list(&request, &reader, err) < 0) {
        job_list_clear(&list);
        return -err->code;
    }
    *out = list;
    return 0;
}

int job_list_load(struct job_filter *filter, struct job_list *out, struct error *err)
{
    return job_list_load_sheet(filter, NULL, out, err);
}

void job_list_clear(struct job_list *list)
{
    free(list->rows);
    arena_free(list->arena);
    words_clear(&list->texts);
    free(list->cluster);
    *list = (struct job_list){ 0 };
}
