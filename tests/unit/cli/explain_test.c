#include "cli/why/explain.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "cli/why/phrases.h"
#include "common/message.h"
#include "fixtures.h"

enum {
    MINUTE = 60 * 1000,
    NOW = 12 * 60 * MINUTE /* Noon of 1970-01-01. */
};

/* Job 7 waits. Job 5 of gus's has run on n1 for ten minutes of its thirty. */
static struct sample_job job, other;
static Obstacle obstacle;

static int set_up(void **state)
{
    sample_job_init(&job, 7);
    MESSAGE_SET(&job.info, nodes, 1);
    MESSAGE_SET(&job.info, cpus, 2);
    MESSAGE_SET(&job.info, memory_mib, 1024);
    sample_job_init(&other, 5);
    other.submission.user = "gus";
    other.submission.uid = 1001;
    sample_job_start(&other, NOW - 10 * MINUTE);
    other.status.time_limit_s = 1800;
    obstacle = (Obstacle)OBSTACLE__INIT;
    obstacle.partition = "cpu";
    return 0;
}

static char *explained(void)
{
    struct job_row row = job_row_of(&job.info, NOW);
    return explain_jobs(&row, 1, &(struct other_jobs){ (const JobInfo *[]){ &other.info }, 1 });
}

#define assert_says(part)                                                                          \
    do {                                                                                           \
        autofree char *text_ = explained();                                                        \
        assert_contains(text_, part);                                                              \
    } while (0)

static void stand_in_line(char *reason)
{
    job.info.reason = reason;
    job.info.obstacle = &obstacle;
}

static void end(JobState state, int wait_status)
{
    sample_job_start(&job, NOW - 62 * MINUTE);
    job.status.state = state;
    job.status.wait_status = wait_status;
    job.status.run_ms = 2 * MINUTE;
    job.status.end_time = NOW - 60 * MINUTE;
}

static void durations_and_instants_read_naturally(void **state)
{
    assert_string_equal(phrase_duration(0).text, "less than a second");
    assert_string_equal(phrase_duration(61).text, "1 minute 1 second");
    assert_string_equal(phrase_duration(7259).text, "2 hours");
    assert_string_equal(phrase_duration(90061).text, "1 day 1 hour");
    assert_string_equal(phrase_instant(NOW, NOW).text, "12:00:00");
    assert_string_equal(phrase_instant(NOW + 3599000, NOW).text, "12:59:59 (in 1 hour)");
    assert_string_equal(phrase_instant(NOW, NOW + 3000 * MINUTE).text,
                        "12:00:00 on 1970-01-01 (2 days ago)");
}

static void a_job_that_lacks_room_names_those_that_hold_it(void **state)
{
    stand_in_line("Resources");
    GresRequest gpus = { .name = "gpu", .type = "a100", .count = 2 };
    job.request.gres = (GresRequest *[]){ &gpus };
    job.request.n_gres = 1;
    obstacle.holders = (uint32_t[]){ 5, 4 };
    obstacle.n_holders = 2;
    obstacle.absent_nodes = "n[3-4]";
    MESSAGE_SET(&job.info, expected_start, NOW + 20 * MINUTE);
    job.info.expected_nodes = "n1";
    assert_new_string(
        explained(),
        "Job 7 (train) is waiting for room in partition cpu: it needs 2 CPUs, 1G of memory and 2 "
        "a100 GPUs on 1 node.\n"
        "Job 5 of gus runs on n1 until 12:20:00 (in 20 minutes) at the latest.\n"
        "Some of the nodes that it could use are down or drained: n[3-4].\n"
        "It is expected to start at 12:20:00 (in 20 minutes) on n1, if every job runs to its time "
        "limit.\n");

    autoids struct job_ids ids = { 0 };
    struct job_row row = job_row_of(&job.info, NOW);
    assert_false(explain_list_others(&row, 1, &ids));
    assert_true(ids.count == 2 && ids.items[0].id == 5);
}

static void a_job_that_yields_is_told_of_the_gap(void **state)
{
    stand_in_line("Priority");
    other.status.state = JOB_STATE__PENDING;
    other.info.reason = "Resources";
    MESSAGE_SET(&obstacle, jobs_ahead, 1);
    MESSAGE_SET(&obstacle, yields_to, 5);
    MESSAGE_SET(&obstacle, gap_s, 1200);
    assert_new_string(
        explained(), "Job 7 (train) is waiting behind 1 other job for the nodes of partition cpu.\n"
                     "There is room for it now, but it would delay job 5 of gus.\n"
                     "Job 5 of gus is waiting (Resources).\n"
                     "With a time limit of at most 20 minutes it would start now; --time-min lets "
                     "a job take such a gap.\n"
                     "When it will start cannot be estimated.\n");
    obstacle.gap_s = UINT32_MAX;
    assert_says("With any time limit (--time) it would start now.");
}

static void a_limit_is_given_with_what_is_used_and_needed(void **state)
{
    stand_in_line("QOSGrpMemLimit");
    job.submission.qos = "foo";
    obstacle.limit = &(QosLimit){ .resource = "mem", .limit = 4096, .used = 3500, .needed = 1024 };
    assert_says("because the QOS foo is limited to 4G of memory in all.\n"
                "That QOS has 3500M of memory in use, and this job needs 1G of memory.\n");
}

static void every_reason_has_its_sentence(void **state)
{
    static char *const cases[][2] = {
        { "JobHeldUser", "\"scontrol release 7\" lets it start" },
        { "JobHeldAdmin", "only an admin" },
        { "Dependency", "waiting for other jobs" },
        { "BeginTime", "not start before 00:00:00 on 1970-01-02 (in 12 hours)" },
        { "JobArrayTaskLimit", "only 2 tasks at a time" },
        { "PartitionDown", "to bring partition cpu up" },
        { "PartitionConfig", "no longer run in partition cpu" },
        { "InvalidQOS", "no longer use the QOS normal" },
        { "CheckpointNodeDown", "scontrol requeue 7" },
        { "ReqNodeNotAvail", "down or drained" },
        { "Priority", "behind other jobs" },
        { "QOSGrpJobsLimit", "at its limit" },
        { "Novel", "is waiting (Novel)" },
    };
    job.request.begin_time = 2 * NOW;
    job.request.array_throttle = 2;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        job.info.reason = cases[i][0];
        assert_says(cases[i][1]);
    }
}

static void dependencies_are_named_while_they_are_open(void **state)
{
    job.info.reason = "Dependency";
    sample_job_depend(&job, "afterok:5,after:4,afternotok:3_1,singleton,1,2", "UM");
    assert_new_string(explained(),
                      "Job 7 (train) is waiting for job 5 to succeed, job 3_1 to fail, its user's "
                      "earlier jobs of the same name to end and 2 more.\n"
                      "Job 5 of gus runs on n1 until 12:20:00 (in 20 minutes) at the latest.\n");
    other.submission.uid = job.submission.uid;
    sample_job_depend(&job, "singleton?after:4+90", "");
    assert_says("same name to end or 1 hour 30 minutes to pass from the start of job 4.\nJob 5 ");
}

static void a_dependency_that_failed_is_singled_out(void **state)
{
    job.info.reason = "DependencyNeverSatisfied";
    sample_job_depend(&job, "afterok:4:5", "UN");
    other.status.state = JOB_STATE__TIMEOUT;
    other.status.end_time = NOW;
    assert_says("Job 7 (train) will never start: it needed job 5 to succeed, which can no longer "
                "happen.\nJob 5 of gus ended as TIMEOUT at 12:00:00.\n\"scancel 7\"");
    job.status.state = JOB_STATE__CANCELLED;
    job.status.end_time = NOW;
    assert_says("was cancelled at 12:00:00: it needed job 5 to succeed");
}

static void a_parked_job_has_an_obstacle_and_a_history(void **state)
{
    sample_job_start(&job, NOW - 10 * MINUTE);
    sample_job_park(&job, NOW - 5 * MINUTE);
    stand_in_line("Checkpointed");
    obstacle.waits_for_owners = true;
    job.status.displacements = 1;
    AttemptSummary attempt = { .number = 1, .nodes = "n1", .run_ms = 5 * MINUTE };
    MESSAGE_SET(&attempt, end_time, NOW - 5 * MINUTE);
    attempt.end = ATTEMPT_SUMMARY__END__CHECKPOINTED;
    attempt.image_bytes = 3 << 29;
    job.status.attempts = (AttemptSummary *[]){ &attempt };
    job.status.n_attempts = 1;
    assert_new_string(
        explained(),
        "Job 7 (train) was checkpointed after running for 5 minutes, and will resume where it "
        "stopped.\n"
        "It is waiting for room in partition cpu: it needs 2 CPUs and 1G of memory on 1 node.\n"
        "It cannot fit until jobs end that have the first claim on those nodes.\n"
        "When it will resume cannot be estimated.\n"
        "It had to make way for other jobs once and was checkpointed once.\n"
        "Attempt 1 ran on n1 for 5 minutes, and left a checkpoint of 1.5G at 11:55:00 (5 minutes "
        "ago).\n");
}

static void a_running_job_is_told_where_and_for_how_long(void **state)
{
    sample_job_start(&job, NOW - MINUTE);
    job.status.time_limit_s = 600;
    MESSAGE_SET(&job.request, time_limit_s, 3600);
    MESSAGE_SET(&job.request, time_min_s, 60);
    assert_new_string(
        explained(),
        "Job 7 (train) is running on n1 in partition cpu, with 2 CPUs and 1G of memory.\n"
        "It has run for 1 minute, and reaches its time limit at 12:09:00 (in 9 minutes).\n"
        "Its limit was cut to 10 minutes, as its --time-min allows.\n");
    job.status.state = JOB_STATE__FROZEN;
    job.status.note = "it could not be checkpointed: it has a lock";
    assert_says("there.\nIt could not be checkpointed: it has a lock.\nIt keeps its memory");
}

static void a_failure_has_its_code_or_signal(void **state)
{
    end(JOB_STATE__FAILED, W_EXITCODE(3, 0));
    job.status.peak_memory_bytes = 100 << 20;
    assert_new_string(
        explained(),
        "Job 7 (train) failed at 11:00:00 (1 hour ago), after running for 2 minutes on n1.\n"
        "Its script exited with code 3.\n"
        "At its peak it used 100M of its 1G of memory.\n");
    job.status.wait_status = SIGSEGV;
    assert_says("killed by SIGSEGV (Segmentation fault)");
    job.status.wait_status = W_EXITCODE(127, 0);
    assert_says("a command was not found");
    job.status.wait_status = W_EXITCODE(137, 0);
    assert_says("a command died of SIGKILL");
    job.status.run_ms = 0;
    job.status.note = "cannot enter /nosuch";
    assert_says("could not be started.\nCannot enter /nosuch.\n");
}

static void other_ends_have_their_cause_and_advice(void **state)
{
    end(JOB_STATE__TIMEOUT, SIGTERM);
    job.status.time_limit_s = 120;
    assert_says("reached its time limit of 2 minutes at 11:00:00");
    end(JOB_STATE__OUT_OF_MEMORY, SIGKILL);
    assert_says("Ask for more with --mem");
    end(JOB_STATE__NODE_FAIL, 0);
    job.request.requeue = false;
    assert_says("Its --no-requeue kept it");
    end(JOB_STATE__DEADLINE, 0);
    job.request.deadline = NOW;
    assert_says("no longer end by its deadline, 12:00:00.");
    end(JOB_STATE__CANCELLED, SIGTERM);
    job.submission.uid = 1000;
    MESSAGE_SET(&job.status, cancelled_by, 1000);
    assert_says("was cancelled by jane at");
    job.status.cancelled_by = 0;
    job.status.start_time = 0;
    assert_says("was cancelled by an admin (root) at 11:00:00 (1 hour ago), before it started.");
}

static void an_array_has_its_totals_and_one_task_of_each_kind(void **state)
{
    job.status.array_tasks = "10-3999999:10";
    job.info.reason = "JobHeldUser";
    struct sample_job tasks[3];
    struct job_row rows[4] = { [3] = job_row_of(&job.info, NOW) };
    for (uint32_t i = 0; i < 3; i++) {
        sample_job_init(&tasks[i], 7);
        MESSAGE_SET(&tasks[i].status, array_task, i);
        tasks[i].status.state = i ? JOB_STATE__CANCELLED : JOB_STATE__COMPLETED;
        MESSAGE_SET(&tasks[i].status, cancelled_by, 0);
        tasks[i].status.end_time = NOW;
        rows[i] = job_row_of(&tasks[i].info, NOW);
    }
    assert_new_string(
        explain_jobs(rows, 4, &(struct other_jobs){ 0 }),
        "Array 7 (train) has 400002 tasks: 399999 waiting, 1 completed and 2 cancelled.\n\n"
        "Job 7_1 (train) was cancelled by jane at 12:00:00, before it started.\n\n"
        "Job 7_[10-3999999:10] (train) is held by its user.\n"
        "\"scontrol release 7_[10-3999999:10]\" lets it start.\n");
}

static void no_text_of_a_user_drives_the_terminal(void **state)
{
    end(JOB_STATE__COMPLETED, 0);
    job.request.name = "\x1b[2J";
    job.status.note = "one\nJob 8 failed";
    assert_says("Job 7 (?[2J) completed");
    assert_says("\nOne?Job 8 failed.\n");
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_instants_read_naturally),
        cmocka_unit_test_setup(a_job_that_lacks_room_names_those_that_hold_it, set_up),
        cmocka_unit_test_setup(a_job_that_yields_is_told_of_the_gap, set_up),
        cmocka_unit_test_setup(a_limit_is_given_with_what_is_used_and_needed, set_up),
        cmocka_unit_test_setup(every_reason_has_its_sentence, set_up),
        cmocka_unit_test_setup(dependencies_are_named_while_they_are_open, set_up),
        cmocka_unit_test_setup(a_dependency_that_failed_is_singled_out, set_up),
        cmocka_unit_test_setup(a_parked_job_has_an_obstacle_and_a_history, set_up),
        cmocka_unit_test_setup(a_running_job_is_told_where_and_for_how_long, set_up),
        cmocka_unit_test_setup(a_failure_has_its_code_or_signal, set_up),
        cmocka_unit_test_setup(other_ends_have_their_cause_and_advice, set_up),
        cmocka_unit_test_setup(an_array_has_its_totals_and_one_task_of_each_kind, set_up),
        cmocka_unit_test_setup(no_text_of_a_user_drives_the_terminal, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
