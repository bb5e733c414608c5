#include "cli/job_options.h"

#include <signal.h>

#include "fixtures.h"

static struct job_options job;
static const JobRequest *const request = &job.request;
static struct arguments sources[2];
static struct error err;

static int apply(struct arguments *source, const struct words *words)
{
    const struct option_group groups[] = { { job_option_rows, &job },
                                           { lacking_job_option_rows, &job },
                                           { 0 } };
    arguments_clear(source);
    if (options_read(groups, words, OPERANDS_END_OPTIONS, NULL, source, &err) < 0)
        return -err.code;
    return options_apply(source, &err);
}

static int parse(const struct words *words)
{
    job_options_clear(&job);
    if (apply(&sources[0], words) < 0)
        return -err.code;
    return job_options_finish(&job, "job.sh", "./job.sh", &err);
}

#define PARSE(...) parse(WORDS(__VA_ARGS__))

static void what_is_not_given_stays_absent(void **state)
{
    assert_int_equal(chdir("/usr"), 0);
    assert_int_equal(PARSE("--mail-user="), 0);
    assert_string_equal(request->name, "job.sh");
    assert_string_equal(request->command, "/usr/job.sh");
    assert_string_equal(request->work_dir, "/usr");
    assert_false(request->has_time_limit_s || request->has_tasks || request->has_min_nodes ||
                 request->has_memory_per_node_mib || request->login_environment);
    assert_true(request->requeue && request->checkpoint);
    assert_null(request->mail_address);
}

static void a_working_folder_becomes_absolute(void **state)
{
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(PARSE("--workdir=./a/b"), 0);
    assert_string_equal(request->work_dir, "/a/b");
    assert_string_equal(request->submit_dir, "/");
}

static void counts_and_ranges(void **state)
{
    assert_int_equal(PARSE("-N2-4", "-n8", "-c", "3", "--tasks-per-node=2", "-pa,b"), 0);
    assert_true(request->min_nodes == 2 && request->max_nodes == 4 && request->has_max_nodes);
    assert_true(request->tasks == 8 && request->cpus_per_task == 3 && request->tasks_per_node == 2);
    assert_int_equal(request->n_partitions, 2);
    assert_int_equal(PARSE("-N4", "-n2"), 0);
    assert_true(request->min_nodes == 2 && request->max_nodes == 2);
    assert_refused(PARSE("-N4-2"), err, "runs backwards");
    assert_refused(PARSE("-N2-"), err, "range");
    assert_refused(PARSE("-n0"), err, "--ntasks: ");
}

static void time_keeps_its_seconds_and_zero_is_unlimited(void **state)
{
    assert_int_equal(PARSE("-t", "0:02"), 0);
    assert_int_equal(request->time_limit_s, 2);
    assert_int_equal(PARSE("-t5", "--time=UNLIMITED"), 0);
    assert_true(request->has_time_limit_s && request->time_limit_s == 0);
}

static void one_source_gives_one_kind_of_memory_and_a_later_source_replaces_it(void **state)
{
    assert_refused(PARSE("--mem=1G", "--mem-per-cpu=1G"), err, "exclude each other");
    assert_int_equal(PARSE("--mem=0"), 0);
    assert_true(request->has_memory_per_node_mib);
    assert_int_equal(apply(&sources[1], WORDS("--mem-per-cpu=1.5G")), 0);
    assert_false(request->has_memory_per_node_mib);
    assert_int_equal(request->memory_per_cpu_mib, 1536);
}

static void arrays_have_indexes_and_a_throttle(void **state)
{
    assert_int_equal(PARSE("-a", "[0-9:2,20]%3"), 0);
    assert_string_equal(request->array_tasks, "0-9:2,20");
    assert_int_equal(request->array_throttle, 3);
    assert_int_equal(PARSE("--array=1–5"), 0);
    assert_string_equal(request->array_tasks, "1-5");
    assert_refused(PARSE("--array=1-5%x"), err, "the limit after %");
    assert_refused(PARSE("--array="), err, "--array: ");
}

static void a_warning_goes_to_the_steps_unless_it_is_for_the_shell(void **state)
{
    assert_int_equal(PARSE("--signal=SIGUSR1"), 0);
    assert_true(request->warning->signal == SIGUSR1 && request->warning->lead_s == 60);
    assert_int_equal(request->warning->target, SIGNAL_TARGET__STEPS);
    assert_int_equal(PARSE("--signal", "B:15@30"), 0);
    assert_true(request->warning->signal == SIGTERM && request->warning->lead_s == 30);
    assert_int_equal(request->warning->target, SIGNAL_TARGET__BATCH_SHELL);
    assert_refused(PARSE("--signal=R:USR1"), err, "reservations");
    assert_refused(PARSE("--signal=USR3"), err, "unknown signal");
}

static void mail_events_add_up_until_none(void **state)
{
    assert_int_equal(PARSE("--mail-type=ALL", "--mail-type=NONE,end", "--mail-type=FAIL"), 0);
    assert_new_string(mail_events_format(request->mail_events), "END,FAIL");
    assert_refused(PARSE("--mail-type=TIME_LIMIT_80"), err, "\"TIME_LIMIT_80\" is not supported");
}

static void switches_and_the_last_of_two_opposites(void **state)
{
    assert_int_equal(PARSE("--requeue", "--no-requeue", "--checkpoint=off", "--exclusive", "-H",
                           "--open-mode=append", "-onone", "--export=NONE"),
                     0);
    assert_false(request->requeue || request->checkpoint);
    assert_true(request->exclusive && request->hold && request->append_output);
    assert_true(request->login_environment);
    assert_string_equal(request->stdout_pattern, "/dev/null");
}

static void a_checkpoint_may_be_forced_or_wanted_at_the_limit(void **state)
{
    assert_int_equal(PARSE("--checkpoint=off", "--checkpoint=force", "--resume-at-limit"), 0);
    assert_true(request->checkpoint && request->forces_checkpoint && request->resumes_at_limit);
    assert_int_equal(PARSE("--checkpoint=force", "--checkpoint=on"), 0);
    assert_false(request->forces_checkpoint || request->resumes_at_limit);
    assert_refused(PARSE("--resume-at-limit", "--checkpoint=off"), err, "give only one");
}

static void what_is_lacking_is_refused_by_name(void **state)
{
    assert_refused(PARSE("--gpu-freq=low"), err, "--gpu-freq is not supported");
    assert_refused(PARSE("--exclusive=user"), err, "\"user\" is not supported");
    assert_refused(PARSE("--checkpoint=10"), err, "give on, off or force");
    assert_refused(PARSE("--open-mode="), err, "neither append nor truncate");
    assert_refused(PARSE("--cpus=2"), err, "ambiguous");
}

static void no_name_or_letter_is_in_the_tables_twice(void **state)
{
    autowords struct words seen = { 0 };
    const struct option_row *tables[] = { job_option_rows, lacking_job_option_rows };
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        for (const struct option_row *row = tables[i]; row->name; row++) {
            char letter[] = { row->letter, '\0' };
            if (words_contain(&seen, row->name) || (row->letter && words_contain(&seen, letter)))
                fail_msg("--%s is there twice, or its letter is", row->name);
            words_add(&seen, row->name);
            words_add(&seen, letter);
        }
    }
}

static void a_job_may_wait_for_a_time_and_for_other_jobs(void **state)
{
    assert_int_equal(PARSE("-d1", "-d", "afterok:2?3", "--kill-on-invalid-dep=no", "-b",
                           "2030-01-01", "--deadline=2030-01-02", "--time-min=2"),
                     0);
    assert_true(request->n_dependencies == 2 && request->needs_one_dependency);
    assert_true(request->has_dies_with_dependency && !request->dies_with_dependency);
    assert_true(request->has_begin_time && request->has_deadline && request->has_time_min_s);
    assert_int_equal(request->deadline - request->begin_time, 86400 * 1000);
    assert_int_equal(request->time_min_s, 120);
    assert_refused(PARSE("--begin=soon"), err, "--begin: \"soon\" is not a time");
    assert_refused(PARSE("--kill-on-invalid-dep=1"), err, "neither yes nor no");
}

static void nice_has_a_default_and_a_sign(void **state)
{
    assert_int_equal(PARSE("--nice"), 0);
    assert_int_equal(request->nice, 100);
    assert_int_equal(PARSE("--nice=-5", "-q", "high"), 0);
    assert_int_equal(request->nice, -5);
    assert_string_equal(request->qos, "high");
    assert_refused(PARSE("--nice=2147483646"), err, "from -2147483645 to 2147483645");
    assert_refused(PARSE("--nice="), err, "not a whole number");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_given_stays_absent),
        cmocka_unit_test(a_working_folder_becomes_absolute),
        cmocka_unit_test(counts_and_ranges),
        cmocka_unit_test(time_keeps_its_seconds_and_zero_is_unlimited),
        cmocka_unit_test(one_source_gives_one_kind_of_memory_and_a_later_source_replaces_it),
        cmocka_unit_test(arrays_have_indexes_and_a_throttle),
        cmocka_unit_test(a_warning_goes_to_the_steps_unless_it_is_for_the_shell),
        cmocka_unit_test(mail_events_add_up_until_none),
        cmocka_unit_test(switches_and_the_last_of_two_opposites),
        cmocka_unit_test(a_checkpoint_may_be_forced_or_wanted_at_the_limit),
        cmocka_unit_test(what_is_lacking_is_refused_by_name),
        cmocka_unit_test(no_name_or_letter_is_in_the_tables_twice),
        cmocka_unit_test(a_job_may_wait_for_a_time_and_for_other_jobs),
        cmocka_unit_test(nice_has_a_default_and_a_sign),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
