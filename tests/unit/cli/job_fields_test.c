#include <signal.h>
#include <sys/wait.h>

#include "cli/slurm/fields.h"
#include "cli/slurm/record.h"
#include "common/message.h"
#include "fixtures.h"

enum {
    START = 1000000,
    NOW = START + 65000
};

static struct sample_job job;
static struct error err;

static char *in_squeue(const char *format)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_letters(squeue_fields, format, &table, &err), 0);
    struct job_row row = job_row_of(&job.info, NOW);
    return printed(&table, &row);
}

static char *in_sacct(const char *format)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_report(sacct_fields, format, &table, &err), 0);
    table_delimit(&table, "|", false);
    struct job_row row = job_row_of(&job.info, NOW);
    return printed(&table, &row);
}

static char *in_scontrol(void)
{
    char *text = NULL;
    size_t length = 0;
    struct record record = { .stream = xmemstream(&text, &length), .one_line = true };
    struct job_row row = job_row_of(&job.info, NOW);
    record_job(&record, &row);
    fclose(record.stream);
    return text;
}

static void a_running_job_shows_its_nodes_and_its_time(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.time_limit_s = 600;
    assert_new_string(in_squeue("%i %t %M %l %L %C %m %r %R"),
                      "7 R 1:05 10:00 8:55 2 1G None n1\n");
    assert_new_string(in_sacct("state,elapsed,cputime,end,reqtres"),
                      "RUNNING|00:01:05|00:02:10|Unknown|billing=2,cpu=2,mem=1G,node=1\n");
}

static void a_parked_job_is_suspended_in_the_queue_and_pending_in_the_accounts(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    sample_job_park(&job, START + 5000);
    assert_new_string(in_squeue("%t %T %M %D [%N] %R"), "S SUSPENDED 0:05 1 [] (Checkpointed)\n");
    assert_new_string(in_sacct("state,nodelist,alloccpus"), "PENDING|None assigned|0\n");
    autofree char *record = in_scontrol();
    assert_contains(record, "JobState=SUSPENDED Reason=Checkpointed");
    assert_contains(record, " Checkpoints=1 ");
}

static void a_job_that_is_being_displaced_still_runs(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.state = JOB_STATE__DISPLACED;
    assert_new_string(in_squeue("%t %R"), "R n1\n");
    assert_new_string(in_sacct("state"), "RUNNING\n");
}

static void a_requeued_job_shows_nothing_of_its_last_run_but_the_note(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.state = JOB_STATE__PENDING;
    job.status.partition = "other";
    job.status.wait_status = SIGKILL;
    job.status.note = "The dump\nfailed.";
    job.info.reason = "Priority";
    assert_new_string(in_squeue("%t %P %M %S %B %R"), "PD cpu 0:00 N/A n/a (Priority)\n");
    assert_new_string(in_sacct("exitcode,start"), "0:0|Unknown\n");
    autofree char *record = in_scontrol();
    assert_contains(record, " Note=The dump?failed.\n");
    assert_null(strstr(record, "Checkpoints="));
}

static void an_ended_job_shows_its_code_or_signal(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.state = JOB_STATE__FAILED;
    job.status.wait_status = W_EXITCODE(3, 0);
    job.status.cpu_ms = 61005;
    assert_new_string(in_squeue("%t %R"), "F (NonZeroExitCode)\n");
    assert_new_string(in_sacct("exitcode,totalcpu"), "3:0|01:01.005\n");
    job.status.state = JOB_STATE__CANCELLED;
    job.status.wait_status = SIGTERM;
    assert_new_string(in_sacct("state,exitcode"), "CANCELLED|0:15\n");
}

static void tasks_go_by_their_array(void **state)
{
    sample_job_init(&job, 7);
    job.request.array_throttle = 2;
    job.status.array_tasks = "4-9";
    assert_new_string(in_squeue("%i %K"), "7_[4-9%2] 4-9%2\n");
    job.status.id = 9;
    MESSAGE_SET(&job.status, array_task, 0);
    assert_new_string(in_squeue("%i %A %F %K"), "7_0 9 7 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_job_shows_its_nodes_and_its_time),
        cmocka_unit_test(a_parked_job_is_suspended_in_the_queue_and_pending_in_the_accounts),
        cmocka_unit_test(a_job_that_is_being_displaced_still_runs),
        cmocka_unit_test(a_requeued_job_shows_nothing_of_its_last_run_but_the_note),
        cmocka_unit_test(an_ended_job_shows_its_code_or_signal),
        cmocka_unit_test(tasks_go_by_their_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
