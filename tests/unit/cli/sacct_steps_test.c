#include "cli/slurm/sacct_steps.h"

#include <signal.h>
#include <sys/wait.h>

#include "cli/slurm/fields.h"
#include "common/message.h"
#include "fixtures.h"

static struct sample_job job;
static StepRecord step;
static Usage usage;
static struct error err;

/* Step 2 of task 3 of array 7, which is job 9. */
static int set_up(void **state)
{
    sample_job_init(&job, 7);
    sample_job_start(&job, 1000);
    job.status.id = 9;
    MESSAGE_SET(&job.status, array_task, 3);
    usage = (Usage)USAGE__INIT;
    step = (StepRecord)STEP_RECORD__INIT;
    step.id = 2;
    step.name = "solve";
    step.nodes = "n[1-3]";
    step.tasks = 3;
    step.cpus = 6;
    step.start_time = 1000;
    step.end_time = 62500;
    step.usage = &usage;
    return 0;
}

static char *line(const char *format, bool of_step)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_report(sacct_fields, format, &table, &err), 0);
    table_delimit(&table, "|", false);
    struct table steps = step_table_like(&table);
    struct step_row row = { job_row_of(&job.info, 0), &step };
    char *text = printed(of_step ? &steps : &table, &row);
    free(steps.columns);
    return text;
}

static void a_step_has_its_own_values_or_none(void **state)
{
    assert_new_string(line("JobID,JobIDRaw,JobName,Partition,User,NNodes,NTasks,AllocTRES", true),
                      "7_3.2|9.2|solve|||3|3|cpu=6,node=3\n");
    assert_new_string(line("Elapsed,CPUTimeRAW,Timelimit", true), "00:01:01|366|\n");
}

static void a_step_ends_as_its_worst_task_did(void **state)
{
    assert_new_string(line("State,ExitCode", true), "COMPLETED|0:0\n");
    step.wait_status = W_EXITCODE(3, 0);
    assert_new_string(line("State,ExitCode", true), "FAILED|3:0\n");
    step.wait_status = W_EXITCODE(0, SIGKILL);
    assert_new_string(line("State,ExitCode", true), "CANCELLED|0:9\n");
}

static void jobs_and_steps_show_what_they_used(void **state)
{
    const char *format = "TotalCPU,MaxRSS,MaxDiskRead,MaxDiskWrite";
    MESSAGE_SET(&usage, cpu_ms, 61005);
    MESSAGE_SET(&usage, peak_memory_bytes, 2048);
    MESSAGE_SET(&usage, written_bytes, 3 << 19);
    assert_new_string(line(format, true), "01:01.005|2K|0|1.50M\n");
    assert_new_string(line(format, false), "00:00:00|||\n");
    MESSAGE_SET(&job.status, read_bytes, 1 << 20);
    MESSAGE_SET(&job.status, written_bytes, 0);
    assert_new_string(line(format, false), "00:00:00||1.00M|0\n");
}

/* "j" if the job's line is shown, and the ids of those of its first three steps that are. */
static char *shown(const char *ids)
{
    cleanup_with(selection_clear) struct selection selection = { 0 };
    assert_int_equal(option_selection(ids, &selection, &err), 0);
    struct job_row row = job_row_of(&job.info, 0);
    char text[5] = "", *end = text;
    for (int id = WHOLE_JOB; id < 3; id++)
        if (selection_shows(&selection, &row, id))
            *end++ = "j012"[id + 1];
    return xstrdup(text);
}

static void an_id_selects_a_whole_job_or_one_step(void **state)
{
    assert_new_string(shown("7"), "j012");
    assert_new_string(shown("7.1"), "1");
    assert_new_string(shown("9.0,7_[1,3].2"), "02");
    assert_new_string(shown("7_4,8,7_3.1"), "1");
    assert_new_string(shown("7.1,7_3"), "j012");
}

static void bad_step_ids_are_refused(void **state)
{
    cleanup_with(selection_clear) struct selection selection = { 0 };
    const char *ids[] = { "7.", "7.batch", "7.-1", "7.0.1", ".0", "x.0" };
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
        assert_refused(option_selection(ids[i], &selection, &err), err, " id ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_step_has_its_own_values_or_none, set_up),
        cmocka_unit_test_setup(a_step_ends_as_its_worst_task_did, set_up),
        cmocka_unit_test_setup(jobs_and_steps_show_what_they_used, set_up),
        cmocka_unit_test_setup(an_id_selects_a_whole_job_or_one_step, set_up),
        cmocka_unit_test(bad_step_ids_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
