#include "cli/directives.h"

#include "cli/job_options.h"
#include "fixtures.h"

static struct job_options job;
static struct directives directives;
static const struct words *const ignored = &directives.ignored;
static struct error err;

/* The lines follow a #! line. */
static int read_lines(const char *lines)
{
    const struct option_group groups[] = { { job_option_rows, &job }, { 0 } };
    job_options_clear(&job);
    directives_clear(&directives);
    autofree char *text = xasprintf("#!/bin/sh\n%s", lines);
    struct script script = { "job.sh", text, strlen(text) };
    if (directives_read(&script, "#SBATCH", groups, &directives, &err) < 0)
        return -err.code;
    return options_apply(&directives.options, &err);
}

static void directives_may_lie_among_comments_and_blank_lines(void **state)
{
    assert_int_equal(read_lines("#SBATCH -n 2 -c3 # it's fine\n\n \t\n  # note\n##SBATCH -n 9\n"
                                "#SBATCH\n#SBATCH\t--job-name x"),
                     0);
    assert_true(job.request.tasks == 2 && job.request.cpus_per_task == 3);
    assert_string_equal(job.request.name, "x");
    assert_int_equal(ignored->count, 0);
}

static void quotes_group_and_nothing_is_expanded(void **state)
{
    assert_int_equal(read_lines("#SBATCH -J a\"b c\"'#\"'\\#$d#e\n#SBATCH --comment='x\\'y'\n"), 0);
    assert_string_equal(job.request.name, "ab c#\"#$d");
    assert_string_equal(job.request.comment, "x'y");
}

static void pasted_directives_work(void **state)
{
    assert_int_equal(read_lines("\u00a0\n#SBATCH\u00a0–mem=1000 # user’s\n#SBATCH –J “a é”\r\n"),
                     0);
    assert_int_equal(job.request.memory_per_node_mib, 1000);
    assert_string_equal(job.request.name, "a é");
}

static void lines_that_only_look_like_directives_are_reported(void **state)
{
    assert_int_equal(read_lines(" #SBATCH -n2\n#PBS -N x\ntrue\n#SBATCH --nonsense\n"), 0);
    assert_int_equal(job.request.tasks, 0);
    assert_int_equal(ignored->count, 3);
    assert_string_equal(ignored->items[0],
                        "job.sh:2: this line is ignored, because it is indented");
    assert_contains(ignored->items[1], "#PBS");
    assert_contains(ignored->items[2], "job.sh:5: ");
    assert_contains(ignored->items[2], "after the first command, on line 4");
}

static void a_misspelt_mark_differs_from_one_that_is_commented_out(void **state)
{
    assert_int_equal(read_lines("#SBTACH -n2\n#sbatch -n2\n# SBATCH -n2\n##SBATCH -n2\n"
                                "# sbatch -n2 job.sh\n#BATCH jobs\n"),
                     0);
    assert_true(ignored->count == 2 && directives.disabled.count == 2);
    assert_contains(ignored->items[1], "job.sh:3: this line is ignored, because it does not begin");
}

static void only_the_first_part_of_a_heterogeneous_job_is_kept(void **state)
{
    assert_int_equal(read_lines("#SBATCH -n2 --mem=1\n#SBATCH hetjob\n#SBATCH -n3 --mem-per-cpu=1"),
                     0);
    assert_true(directives.second_part == 3 && job.request.tasks == 2);
    assert_refused(read_lines("#SBATCH hetjob\n#SBATCH --tiem=1"), err, "job.sh:3: unknown");
}

static void errors_give_file_and_line(void **state)
{
    assert_refused(read_lines("\n#SBATCH --tiem=5"), err, "job.sh:3: unknown option --tiem; did");
    assert_refused(read_lines("#SBATCH -t soon"), err, "job.sh:2: --time: ");
    assert_refused(read_lines("#SBATCH -J \"a"), err, "job.sh:2: the quote \" is not closed");
    assert_refused(read_lines("#SBATCH -J my job"), err, "job.sh:2: \"job\" is not an option");
    assert_refused(read_lines("#SBATCH -J\n#SBATCH x"), err, "job.sh:2: --job-name needs a value");
    assert_refused(read_lines("#SBATCH --mem=1\n#SBATCH --mem-per-cpu=1"), err, "job.sh:3: --mem ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(directives_may_lie_among_comments_and_blank_lines),
        cmocka_unit_test(quotes_group_and_nothing_is_expanded),
        cmocka_unit_test(pasted_directives_work),
        cmocka_unit_test(lines_that_only_look_like_directives_are_reported),
        cmocka_unit_test(a_misspelt_mark_differs_from_one_that_is_commented_out),
        cmocka_unit_test(only_the_first_part_of_a_heterogeneous_job_is_kept),
        cmocka_unit_test(errors_give_file_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
