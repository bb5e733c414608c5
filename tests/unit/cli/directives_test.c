#include "cli/directives.h"

#include "cli/job_options.h"
#include "fixtures.h"

static struct job_options job;
static struct arguments arguments;
static struct words ignored;
static struct error err;

/* The lines follow a #! line. */
static int read_lines(const char *lines)
{
    const struct option_group groups[] = { { job_option_rows, &job }, { 0 } };
    job_options_clear(&job);
    arguments_clear(&arguments);
    words_clear(&ignored);
    autofree char *text = xasprintf("#!/bin/sh\n%s", lines);
    struct script script = { "job.sh", text, strlen(text) };
    if (directives_read(&script, "#SBATCH", groups, &arguments, &ignored, &err) < 0)
        return -err.code;
    return options_apply(&arguments, &err);
}

static void directives_may_lie_among_comments_and_blank_lines(void **state)
{
    assert_int_equal(read_lines("#SBATCH -n 2 -c3 # it's fine\n\n \t\n  # note\n##SBATCH -n 9\n"
                                "#SBATCH\n#SBATCH\t--job-name x"),
                     0);
    assert_true(job.request.tasks == 2 && job.request.cpus_per_task == 3);
    assert_string_equal(job.request.name, "x");
    assert_int_equal(ignored.count, 0);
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
    assert_int_equal(ignored.count, 3);
    assert_string_equal(ignored.items[0], "job.sh:2: this line is ignored, because it is indented");
    assert_contains(ignored.items[1], "#PBS");
    assert_contains(ignored.items[2], "job.sh:5: ");
    assert_contains(ignored.items[2], "after the first command");
}

static void errors_give_file_and_line(void **state)
{
    assert_refused(read_lines("\n#SBATCH --tiem=5"), err, "job.sh:3: unknown option --tiem; did");
    assert_refused(read_lines("#SBATCH -t soon"), err, "job.sh:2: --time: ");
    assert_refused(read_lines("#SBATCH -J \"a"), err, "job.sh:2: the quote \" is not closed");
    assert_refused(read_lines("#SBATCH -J my job"), err, "job.sh:2: \"job\" is not an option");
    assert_refused(read_lines("#SBATCH -J\n#SBATCH x"), err, "job.sh:2: --job-name needs a value");
    assert_refused(read_lines("#SBATCH hetjob"), err, "no heterogeneous jobs");
    assert_refused(read_lines("#SBATCH --mem=1\n#SBATCH --mem-per-cpu=1"), err, "job.sh:3: --mem ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(directives_may_lie_among_comments_and_blank_lines),
        cmocka_unit_test(quotes_group_and_nothing_is_expanded),
        cmocka_unit_test(pasted_directives_work),
        cmocka_unit_test(lines_that_only_look_like_directives_are_reported),
        cmocka_unit_test(errors_give_file_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
