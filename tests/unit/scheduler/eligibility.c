#include "eligibility.h"

#include "common/task_set.h"

#define KIND(name) DEPENDENCY__KIND__##name

/* In this order, the verdict on several is the least or the greatest. */
enum verdict {
    DOOMED,
    OPEN,
    MET,
};

enum {
    ANY_TASK = -1
};

/* Of the jobs that a dependency names. */
struct fate {
    unsigned count, begun, ended, failed;
    int64_t first_began, last_heard;
};

static struct task_set tasks_of(const JobStatus *status)
{
    struct task_set tasks = { 0 };
    struct error err;
    autofree char *one = xasprintf("%u", status->array_task);
    assert_int_equal(task_set_parse(status->array_tasks ?: one, &tasks, &err), 0);
    return tasks;
}

static bool has_task(const JobStatus *status, uint32_t task)
{
    cleanup_with(task_set_clear) struct task_set tasks = tasks_of(status);
    return task_set_contains(&tasks, task);
}

static struct fate fate_of(const struct cluster *c, uint32_t named, int64_t task)
{
    struct fate fate = { .first_began = INT64_MAX };
    g_autoptr(GArray) ids = jobs_named(c, named);
    for (unsigned i = 0; i < ids->len; i++) {
        const struct record *record = record_of(c, g_array_index(ids, uint32_t, i));
        const JobStatus *status = record->status;
        if (task != ANY_TASK && !has_task(status, (uint32_t)task))
            continue;
        bool has_ended = job_state_is_final(status->state);
        fate.count++;
        fate.begun += record->began != 0;
        fate.ended += has_ended;
        fate.failed += has_ended && status->state != JOB_STATE__COMPLETED;
        fate.first_began = MIN(fate.first_began, record->began);
        fate.last_heard = MAX(fate.last_heard, MAX(status->attempt_start, record->began));
    }
    return fate;
}

static bool has_earlier_namesake(const struct cluster *c, const Submission *submission)
{
    for (uint32_t id = 1; id <= c->records->len; id++) {
        const Submission *other = submission_of(c, id);
        if (other->id < submission->id && other->uid == submission->uid &&
            strcmp(other->request->name, submission->request->name) == 0 &&
            !job_state_is_final(status_of(c, id)->state))
            return true;
    }
    return false;
}

/* A delay may count from any start of the jobs. A lenient verdict takes the first. */
static enum verdict judge_one(const struct cluster *c, const Submission *submission, uint32_t task,
                              const Dependency *dependency, bool is_lenient)
{
    Dependency__Kind kind = dependency->kind;
    if (kind == KIND(SINGLETON))
        return has_earlier_namesake(c, submission) ? OPEN : MET;
    struct fate fate =
        fate_of(c, dependency->job,
                dependency->has_array_task ? (int64_t)dependency->array_task : ANY_TASK);
    if (kind == KIND(AFTERCORR) && submission->request->array_tasks &&
        !dependency->has_array_task && submission_of(c, dependency->job)->request->array_tasks) {
        struct fate counterpart = fate_of(c, dependency->job, task);
        kind = counterpart.count ? KIND(AFTEROK) : KIND(AFTERANY);
        fate = counterpart.count ? counterpart : fate;
    }
    int64_t since = is_lenient ? fate.first_began : fate.last_heard;
    if (kind == KIND(AFTER))
        return fate.begun == fate.count && since + dependency->delay_s * INT64_C(1000) <= c->now
                   ? MET
                   : OPEN;
    if (fate.failed && (kind == KIND(AFTEROK) || kind == KIND(AFTERCORR)))
        return DOOMED;
    if (fate.ended < fate.count)
        return OPEN;
    return kind == KIND(AFTERNOTOK) && !fate.failed ? DOOMED : MET;
}

static enum verdict judge(const struct cluster *c, uint32_t job, uint32_t task, bool is_lenient)
{
    const Submission *submission = submission_of(c, job);
    const JobRequest *request = submission->request;
    enum verdict least = MET, greatest = DOOMED;
    for (size_t i = 0; i < request->n_dependencies; i++) {
        enum verdict verdict = judge_one(c, submission, task, request->dependencies[i], is_lenient);
        least = MIN(least, verdict);
        greatest = MAX(greatest, verdict);
    }
    return request->needs_one_dependency ? greatest : least;
}

bool is_doomed(const struct cluster *c, uint32_t job)
{
    cleanup_with(task_set_clear) struct task_set tasks = tasks_of(status_of(c, job));
    return judge(c, job, task_set_take_first(&tasks), true) == DOOMED;
}

static void check_task(const struct cluster *c, uint32_t job, uint32_t task)
{
    const JobStatus *status = status_of(c, job);
    const JobRequest *request = submission_of(c, job)->request;
    enum verdict verdict = judge(c, job, task, status->has_eligible_time);
    bool may_start = verdict == MET && request->begin_time <= c->now;
    if (status->has_eligible_time && !may_start)
        fail_msg("job %u is eligible too soon", job);
    if (status->has_eligible_time)
        return;
    assert_true(status->state == JOB_STATE__PENDING && !status->image);
    assert_false(verdict == DOOMED && (request->dies_with_dependency || request->interactive));
    if (status->hold != HOLD__NONE)
        return;
    const char *reason = info_of(c, job).reason;
    if (may_start || (verdict == DOOMED) != (strcmp(reason, "DependencyNeverSatisfied") == 0))
        fail_msg("job %u wrongly waits for the reason %s", job, reason);
}

static void check_times(const struct cluster *c, uint32_t job)
{
    const JobStatus *status = status_of(c, job);
    const JobRequest *request = submission_of(c, job)->request;
    if (status->state == JOB_STATE__PENDING) {
        assert_true(!request->has_deadline || c->now < request->deadline);
        return;
    }
    assert_true(status->time_limit_s >= request->time_min_s ||
                (!status->time_limit_s && !request->time_limit_s));
    assert_true(status->time_limit_s <= (request->time_limit_s ?: UINT32_MAX));
    if (request->has_deadline)
        assert_in_range(status->time_limit_s, 1, (request->deadline - status->start_time) / 1000);
}

void check_eligibility(const struct cluster *c)
{
    for (uint32_t job = 1; job <= c->records->len; job++) {
        if (job_state_is_final(status_of(c, job)->state))
            continue;
        check_times(c, job);
        cleanup_with(task_set_clear) struct task_set tasks = tasks_of(status_of(c, job));
        while (tasks.count)
            check_task(c, job, task_set_take_first(&tasks));
    }
}
