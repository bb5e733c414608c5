#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "cli/slurm/attempts.h"
#include "cli/slurm/fields.h"
#include "cli/slurm/record.h"
#include "cli/slurm/sacct_window.h"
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

static void a_parked_job_says_when_its_image_is_out_of_reach(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    sample_job_park(&job, START + 5000);
    job.info.reason = "CheckpointNodeDown";
    assert_new_string(in_squeue("%t %r"), "S CheckpointNodeDown\n");
}

static void a_job_that_resumed_at_its_limit_has_all_of_it_again(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.time_limit_s = 600;
    job.status.limit_base_ms = 600000;
    job.status.run_ms = 610000;
    assert_new_string(in_squeue("%M %l %L"), "11:15 10:00 8:45\n");
    struct job_row row = job_row_of(&job.info, NOW);
    assert_int_equal(job_end_ms(&row), START + 590000);
}

/* It ran for 5 s on two nodes, and was checkpointed. With two, it has been on n1 since START. */
static void give_attempts(size_t count)
{
    static AttemptSummary first, second, *both[] = { &first, &second };
    first = second = (AttemptSummary)ATTEMPT_SUMMARY__INIT;
    first.number = 1;
    first.nodes = "n[2-3]";
    first.start_time = START - 9000;
    MESSAGE_SET(&first, end_time, START - 4000);
    MESSAGE_SET(&first, end, ATTEMPT_SUMMARY__END__CHECKPOINTED);
    MESSAGE_SET(&first, run_ms, 5000);
    MESSAGE_SET(&first, dump_ms, 1250);
    MESSAGE_SET(&first, image_bytes, 3 << 19);
    first.note = "two\nlines";
    second.number = 2;
    second.nodes = "n1";
    second.start_time = START;
    MESSAGE_SET(&second, restore_ms, 40);

    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job.status.run_ms = 5000;
    if (count == 1)
        sample_job_park(&job, START + 5000);
    job.status.attempts = both;
    job.status.n_attempts = count;
}

static char *attempt_in_sacct(size_t index)
{
    autotable struct table table = { 0 };
    const char *format = "jobid,attempt,state,allocnodes,elapsed,imagesize,dumptime,restoretime";
    assert_int_equal(table_parse_report(sacct_fields, format, &table, &err), 0);
    table_delimit(&table, "|", false);
    struct table attempts = table_with_fields(&table, attempt_fields);
    char *text = printed(&attempts, &(struct attempt_row){ job_row_of(&job.info, NOW), index });
    free(attempts.columns);
    return text;
}

static void each_attempt_has_a_line(void **state)
{
    give_attempts(2);
    assert_int_equal(attempt_row_count(&job.info), 2);
    assert_new_string(attempt_in_sacct(0), "7|1|CHECKPOINTED|2|00:00:05|1.50M|00:01.250|\n");
    assert_new_string(attempt_in_sacct(1), "7|2|RUNNING|1|00:01:05|||00:00.040\n");
    assert_new_string(in_sacct("elapsed,imagesize,restoretime"), "00:01:10|1.50M|00:00.040\n");
    autofree char *record = in_scontrol();
    assert_contains(record, " Attempt=1 On=n[2-3] From=");
    assert_contains(record, " Ran=00:00:05 Outcome=CHECKPOINTED DumpTime=00:01.250 ImageSize=1.50M "
                            "Cause=two?lines Attempt=2 On=n1 ");
    assert_contains(record, " To=Unknown Ran=00:01:05 Outcome=RUNNING RestoreTime=00:00.040\n");
}

static void the_last_line_of_a_parked_job_is_its_wait(void **state)
{
    give_attempts(1);
    assert_int_equal(attempt_row_count(&job.info), 2);
    assert_new_string(attempt_in_sacct(1), "7||PENDING|0|00:00:00|||\n");
    job.status.state = JOB_STATE__CANCELLED;
    assert_new_string(attempt_in_sacct(1), "7||CANCELLED|0|00:00:00|||\n");
}

static void a_window_counts_only_what_ran_within_it(void **state)
{
    struct job_row row = { .job = &job.info, .now = NOW };
    sample_job_init(&job, 7);
    sample_job_start(&job, START);
    job_cut_to_window(&row, START + 5000, START + 15001);
    assert_int_equal(job_start_ms(&job.info), START + 5000);
    assert_new_string(in_sacct("elapsed"), "00:00:10\n");

    give_attempts(2);
    job_cut_to_window(&row, START - 6000, START + 3001);
    assert_new_string(in_sacct("elapsed"), "00:00:05\n");
    assert_new_string(attempt_in_sacct(1), "7|2|RUNNING|1|00:00:03|||00:00.040\n");
}

static void only_the_dependencies_that_remain_are_shown(void **state)
{
    sample_job_init(&job, 7);
    sample_job_depend(&job, "afterok:1:2_3,singleton", "MN");
    assert_new_string(in_squeue("%E"), "afterok:2_3(failed),singleton(unfulfilled)\n");
    sample_job_depend(&job, "1?2", "NU");
    assert_new_string(in_squeue("%E"), "afterany:1(failed)?afterany:2(unfulfilled)\n");
    sample_job_depend(&job, "1?2", "UM");
    assert_new_string(in_squeue("%E"), "(null)\n");
    sample_job_depend(&job, "after:1+5", "M");
    job.status.not_before = NOW + 1;
    assert_new_string(in_squeue("%E"), "after:1+5(unfulfilled)\n");
}

static void a_waiting_job_shows_its_priority_and_its_expected_run(void **state)
{
    setenv("TZ", "UTC", 1);
    tzset();
    sample_job_init(&job, 7);
    job.info.priority = 287;
    job.request.nice = -5;
    job.request.account = "label";
    assert_new_string(in_squeue("%Q %p %y %q %a %S %e %Y"),
                      "287 0.00000006682239 -5 normal label N/A N/A (null)\n");
    job.submission.account = "lab";
    job.status.time_limit_s = 60;
    job.info.expected_start = 3600 * 1000;
    job.info.expected_nodes = "n2";
    assert_new_string(in_squeue("%S %e %Y"), "1970-01-01T01:00:00 1970-01-01T01:01:00 n2\n");
    assert_new_string(in_sacct("account,qos,eligible,start"), "lab|normal|Unknown|Unknown\n");
    autofree char *record = in_scontrol();
    assert_contains(record, " Priority=287 Nice=-5 Account=lab QOS=normal ");
    assert_contains(record, " SchedNodeList=n2 ");
}

static void a_missed_deadline_is_a_state_of_its_own(void **state)
{
    sample_job_init(&job, 7);
    job.status.state = JOB_STATE__DEADLINE;
    assert_new_string(in_squeue("%t %T %R"), "DL DEADLINE (DeadLine)\n");
    assert_new_string(in_sacct("state"), "DEADLINE\n");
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
        cmocka_unit_test(a_parked_job_says_when_its_image_is_out_of_reach),
        cmocka_unit_test(a_job_that_resumed_at_its_limit_has_all_of_it_again),
        cmocka_unit_test(each_attempt_has_a_line),
        cmocka_unit_test(the_last_line_of_a_parked_job_is_its_wait),
        cmocka_unit_test(a_window_counts_only_what_ran_within_it),
        cmocka_unit_test(only_the_dependencies_that_remain_are_shown),
        cmocka_unit_test(a_waiting_job_shows_its_priority_and_its_expected_run),
        cmocka_unit_test(a_missed_deadline_is_a_state_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
