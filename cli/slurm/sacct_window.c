#include "cli/slurm/sacct_window.h"

#include "common/job_state.h"

struct window {
    int64_t since, until;
};

/* 0 stays, since it stands for an instant that is yet to come. */
static int64_t within(struct window window, int64_t instant)
{
    if (instant == 0)
        return 0;
    return instant < window.since ? window.since : instant > window.until ? window.until : instant;
}

/* Of run_ms, which it ran between start and end. */
static int64_t part_within(struct window window, int64_t start, int64_t end, int64_t run_ms)
{
    int64_t overlap = within(window, end) - within(window, start);
    return overlap < run_ms ? overlap : run_ms;
}

/* Returns what they ran since the job last started from the top. */
static int64_t cut_attempts(JobStatus *status, struct window window, int64_t now)
{
    int64_t total = 0;
    for (size_t i = 0; i < status->n_attempts; i++) {
        AttemptSummary *attempt = status->attempts[i];
        int64_t under_way =
            attempt->has_end_time ? 0 : job_elapsed_ms(status, now) - status->run_ms;
        attempt->run_ms = part_within(window, attempt->start_time, attempt->end_time ?: now,
                                      attempt->run_ms + under_way);
        attempt->start_time = within(window, attempt->start_time);
        attempt->end_time = within(window, attempt->end_time);
        total = attempt->end == ATTEMPT_SUMMARY__END__RESTARTED ? 0 : total + attempt->run_ms;
    }
    return total;
}

void job_cut_to_window(const struct job_row *row, int64_t since, int64_t until)
{
    struct window window = { since, until ? until - 1 : INT64_MAX };
    JobStatus *status = row->job->status;
    int64_t end = job_state_is_final(status->state) ? status->end_time : row->now;
    status->run_ms = status->n_attempts ? cut_attempts(status, window, row->now)
                                        : part_within(window, status->start_time, end,
                                                      job_elapsed_ms(status, row->now));
    status->attempt_start = row->now; /* No time is then added for an attempt under way. */
    status->start_time = within(window, status->start_time);
    status->end_time = within(window, status->end_time);
    for (size_t i = 0; i < row->job->n_steps; i++) {
        StepRecord *step = row->job->steps[i];
        step->start_time = within(window, step->start_time);
        step->end_time = within(window, step->end_time);
    }
}
