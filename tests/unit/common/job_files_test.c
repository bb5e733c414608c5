#include "common/job_files.h"

#include "checks.h"

struct job {
    JobRequest request;
    Submission submission;
    JobStatus status;
    JobInfo info;
};

/* Job 42 of ada, named fit, which waits. */
static int make_job(void **state)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){ JOB_REQUEST__INIT, SUBMISSION__INIT, JOB_STATUS__INIT, JOB_INFO__INIT };
    job->request.name = "fit";
    job->request.work_dir = "/w";
    job->submission.id = job->status.id = 42;
    job->submission.user = "ada";
    job->submission.request = &job->request;
    job->info.submission = &job->submission;
    job->info.status = &job->status;
    *state = job;
    return 0;
}

static int free_job(void **state)
{
    free(*state);
    return 0;
}

static char *output_for(struct job *job, char *pattern)
{
    job->request.stdout_pattern = pattern;
    return job_stdout_path(&job->info);
}

static void the_defaults_are_those_of_slurm(void **state)
{
    struct job *job = *state;
    assert_new_string(job_stdin_path(&job->info), "/dev/null");
    assert_new_string(job_stdout_path(&job->info), "/w/slurm-42.out");
    assert_new_string(job_stderr_path(&job->info), "/w/slurm-42.out");
}

static void each_stream_has_its_own_pattern(void **state)
{
    struct job *job = *state;
    job->request.stdin_pattern = "in.%j";
    job->request.stderr_pattern = "/logs/%x.err";
    assert_new_string(job_stdin_path(&job->info), "/w/in.42");
    assert_new_string(job_stderr_path(&job->info), "/logs/fit.err");
}

static void an_array_task_has_its_own_file(void **state)
{
    struct job *job = *state;
    job->request.array_tasks = "0-99";
    job->status.id = 50;
    job->status.has_array_task = true;
    job->status.array_task = 17;
    assert_new_string(output_for(job, NULL), "/w/slurm-42_17.out");
    assert_new_string(output_for(job, "%j-%4a-%b"), "/w/50-0017-7");
}

static void fields_are_those_of_the_batch_script(void **state)
{
    struct job *job = *state;
    Share share = SHARE__INIT, *shares[] = { &share };
    share.node = "n3";
    job->status.shares = shares;
    job->status.n_shares = 1;
    assert_new_string(output_for(job, "%u %9x %N %J %s %n %2t %%j"),
                      "/w/ada fit n3 42 batch 0 00 %j");
    assert_new_string(output_for(job, "%A_%a %99999999999999999999j"),
                      "/w/42_4294967294 0000000042");
}

static void what_is_not_known_stays_as_it_is(void **state)
{
    struct job *job = *state;
    job->status.array_tasks = "3-9";
    assert_new_string(output_for(job, "%A %3a %j %N %q %"), "/w/42 %3a %j %N %q %");
}

static void only_an_unescaped_pattern_is_expanded(void **state)
{
    struct job *job = *state;
    job->request.work_dir = "/%j/";
    job->request.name = "/%u";
    assert_new_string(output_for(job, "\\%j.%u"), "/%j/%j.%u");
    assert_new_string(output_for(job, "%x"), "/%j//%u");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_defaults_are_those_of_slurm, make_job, free_job),
        cmocka_unit_test_setup_teardown(each_stream_has_its_own_pattern, make_job, free_job),
        cmocka_unit_test_setup_teardown(an_array_task_has_its_own_file, make_job, free_job),
        cmocka_unit_test_setup_teardown(fields_are_those_of_the_batch_script, make_job, free_job),
        cmocka_unit_test_setup_teardown(what_is_not_known_stays_as_it_is, make_job, free_job),
        cmocka_unit_test_setup_teardown(only_an_unescaped_pattern_is_expanded, make_job, free_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
