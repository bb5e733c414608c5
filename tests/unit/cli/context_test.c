#include "cli/context.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "common/message.h"
#include "fixtures.h"

static struct error err;

/* The environment that a job gets from a submitter who has these variables. */
static char *exported(const char *export_list, const struct words *variables)
{
    clearenv();
    for (size_t i = 0; i < variables->count; i++)
        putenv(variables->items[i]);
    automessage JobContext *context = NULL;
    assert_int_equal(context_build(export_list, WORDS("x"), &context, &err), 0);
    return join_with_commas(context->environment, context->n_environment);
}

static void the_export_list_chooses_the_variables(void **state)
{
    const struct words *own = WORDS("A=1", "AB=2", "SUBLET_CLUSTER=/c");
    assert_new_string(exported(NULL, own), "A=1,AB=2,SUBLET_CLUSTER=/c");
    assert_new_string(exported("A=9,all,C=", own), "A=9,AB=2,SUBLET_CLUSTER=/c,C=");
    assert_new_string(exported("NONE", own), "SUBLET_CLUSTER=/c");
    assert_new_string(exported("AB,UNSET,Q='a,b',E=x=y", own),
                      "SUBLET_CLUSTER=/c,AB=2,Q='a,b',E=x=y");

    JobContext *context = NULL;
    assert_refused(context_build("ALL,NONE", own, &context, &err), err, "ALL cannot go with NONE");
    assert_refused(context_build("=1", own, &context, &err), err, "no name");
}

static void only_all_and_nil_do_without_the_login_variables(void **state)
{
    assert_false(export_implies_login(NULL) || export_implies_login("A,ALL") ||
                 export_implies_login("NIL"));
    assert_true(export_implies_login("NONE") && export_implies_login("A=ALL"));
}

static void a_job_does_not_pass_on_what_describes_itself(void **state)
{
    assert_new_string(exported(NULL, WORDS("SLURM_JOB_ID=7", "SLURM_NTASKS=4",
                                           "SLURM_ARRAY_TASK_ID=1", "SLURM_MPI_TYPE=pmix")),
                      "SLURM_MPI_TYPE=pmix");
    assert_new_string(exported(NULL, WORDS("SLURM_NTASKS=4")), "SLURM_NTASKS=4");
}

static void umask_limits_and_arguments_are_taken(void **state)
{
    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = 123;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    umask(027);

    automessage JobContext *context = NULL;
    assert_int_equal(context_build(NULL, WORDS("a b", ""), &context, &err), 0);
    assert_int_equal(context->umask, 027);
    assert_int_equal(umask(0), 027);
    assert_new_string(join_with_commas(context->arguments, context->n_arguments), "a b,");
    uint64_t soft = 0;
    for (size_t i = 0; i < context->n_limits; i++)
        if (context->limits[i]->resource == RLIMIT_NOFILE)
            soft = context->limits[i]->soft;
    assert_int_equal(soft, 123);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_export_list_chooses_the_variables),
        cmocka_unit_test(only_all_and_nil_do_without_the_login_variables),
        cmocka_unit_test(a_job_does_not_pass_on_what_describes_itself),
        cmocka_unit_test(umask_limits_and_arguments_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
