#include "cli/job_list.h"
#include "cli/sublet/subcommands.h"
#include "cli/why/explain.h"
#include "common/cluster_dir.h"

#define autofilter cleanup_with(job_filter_clear)
#define autojobs cleanup_with(job_list_clear)

static int load_subject(const char *id, struct job_list *out, struct error *err)
{
    autofilter struct job_filter filter = { .scope = LIST_JOBS__SCOPE__HISTORY,
                                            .with_starts = true,
                                            .with_obstacles = true };
    if (option_job_ids(id, &filter.ids, err) < 0)
        return -err->code;
    if (filter.ids.count > 1)
        return error_set(err, EINVAL, "give one job, such as 7 or 7_3");
    return job_list_load(&filter, out, err);
}

/* A job that is in both lists is taken once. */
static void gather(const struct job_list *named, const struct job_list *of_user,
                   const struct job_ids *ids, struct other_jobs *out)
{
    out->items = xcalloc(named->count + of_user->count, sizeof(JobInfo *));
    for (size_t i = 0; i < named->count; i++)
        out->items[out->count++] = named->rows[i].job;
    for (size_t i = 0; i < of_user->count; i++) {
        const JobInfo *job = of_user->rows[i].job;
        if (!job_ids_find(ids, job->status->id) && !job_ids_find(ids, job->submission->id))
            out->items[out->count++] = job;
    }
}

static int print_explanation(const struct job_list *jobs, struct error *err)
{
    autofilter struct job_filter by_id = { .scope = LIST_JOBS__SCOPE__HISTORY,
                                           .with_starts = true };
    struct job_filter by_user = { .users = { &jobs->rows->job->submission->uid, 1 } };
    bool seeks_namesakes = explain_list_others(jobs->rows, jobs->count, &by_id.ids);
    autojobs struct job_list named = { 0 };
    autojobs struct job_list of_user = { 0 };
    if ((by_id.ids.count > 0 && job_list_load(&by_id, &named, err) < 0) ||
        (seeks_namesakes && job_list_load(&by_user, &of_user, err) < 0))
        return -err->code;

    struct other_jobs others = { 0 };
    gather(&named, &of_user, &by_id.ids, &others);
    autofree char *text = explain_jobs(jobs->rows, jobs->count, &others);
    free(others.items);
    if (fputs(text, stdout) < 0 || fflush(stdout) != 0)
        return error_from_errno(err, "cannot write the output");
    return 0;
}

int sublet_why(const struct sublet_options *options, struct error *err)
{
    if (options->dir)
        setenv(CLUSTER_VARIABLE, options->dir, true);
    autojobs struct job_list jobs = { 0 };
    if (load_subject(options->operand, &jobs, err) < 0)
        return -err->code;
    if (jobs.count == 0)
        return error_set(err, ENOENT, "there is no job %s; squeue and sacct list yours",
                         options->operand);
    qsort(jobs.rows, jobs.count, sizeof *jobs.rows, job_row_compare);
    return print_explanation(&jobs, err);
}
