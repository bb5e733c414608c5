#include "cli/job_waiting.h"

static DependencyMark mark_of(const JobStatus *status, size_t index)
{
    return index < status->dependency_marks.len ? status->dependency_marks.data[index]
                                                : DEPENDENCY_MARK__UNMET;
}

DependencyMark job_dependency_progress(const JobInfo *job, size_t index, int64_t now)
{
    DependencyMark mark = mark_of(job->status, index);
    bool is_delayed =
        job->submission->request->dependencies[index]->delay_s && job->status->not_before > now;
    if (mark == DEPENDENCY_MARK__NEVER || (mark == DEPENDENCY_MARK__MET && !is_delayed))
        return mark;
    return DEPENDENCY_MARK__UNMET;
}

bool job_has_open_dependencies(const JobInfo *job, int64_t now)
{
    const JobRequest *request = job->submission->request;
    if (request->n_dependencies == 0 || job->status->attempt > 0)
        return false;
    size_t met = 0;
    for (size_t i = 0; i < request->n_dependencies; i++)
        met += job_dependency_progress(job, i, now) == DEPENDENCY_MARK__MET;
    return met < (request->needs_one_dependency ? 1 : request->n_dependencies);
}

bool job_died_with_dependency(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    if (job->status->state != JOB_STATE__CANCELLED || job->status->has_cancelled_by)
        return false;
    for (size_t i = 0; i < request->n_dependencies; i++)
        if (mark_of(job->status, i) == DEPENDENCY_MARK__NEVER)
            return true;
    return false;
}

int64_t job_deferral_ms(const JobInfo *job, int64_t now)
{
    int64_t begin = job->submission->request->begin_time;
    int64_t end = begin > job->status->not_before ? begin : job->status->not_before;
    return job->status->state == JOB_STATE__PENDING && end > now ? end : 0;
}

int64_t job_eligible_ms(const JobInfo *job, int64_t now)
{
    return job->status->eligible_time ?: job_deferral_ms(job, now);
}

int64_t job_expected_start_ms(const JobInfo *job, int64_t now)
{
    return job->expected_start ?: job_deferral_ms(job, now);
}
