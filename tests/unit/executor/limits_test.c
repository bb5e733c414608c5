#include <sys/resource.h>

#include "executor/node/cgroup_tasks.h"
#include "executor/node/cgroups.h"
#include "machines.h"

static const JobContext PLAIN = JOB_CONTEXT__INIT;

static void jobs_share_half_of_the_tasks_by_their_cpus(void **state)
{
    assert_int_equal(tasks_limit_of_job(1 << 20, &PLAIN, 64, 64), 1 << 19);
    assert_int_equal(tasks_limit_of_job(1 << 20, &PLAIN, 1, 64), 1 << 13);
}

static void a_small_job_is_not_cramped_but_cannot_use_everything_up(void **state)
{
    assert_int_equal(tasks_limit_of_job(32768, &PLAIN, 1, 256), 1024);
    assert_int_equal(tasks_limit_of_job(1000, &PLAIN, 1, 256), 250);
}

static void the_limit_that_a_job_inherits_leaves_room_for_its_users_other_jobs(void **state)
{
    JobContext context = PLAIN;
    context.limits =
        (ResourceLimit *[]){ &(ResourceLimit){ .resource = RLIMIT_NOFILE, .soft = 8 },
                             &(ResourceLimit){ .resource = RLIMIT_NPROC, .soft = 8192 } };
    context.n_limits = 2;
    assert_int_equal(tasks_limit_of_job(1 << 20, &context, 4, 8), 2048);
}

static void peak_memory_leaves_out_the_page_cache_but_nothing_that_was_seen(void **state)
{
    assert_int_equal(memory_marks_peak(&(struct memory_marks){ .held = 5, .cached = 70 }, 100), 30);
    assert_int_equal(memory_marks_peak(&(struct memory_marks){ .held = 90, .cached = 101 }, 100),
                     90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_share_half_of_the_tasks_by_their_cpus),
        cmocka_unit_test(a_small_job_is_not_cramped_but_cannot_use_everything_up),
        cmocka_unit_test(the_limit_that_a_job_inherits_leaves_room_for_its_users_other_jobs),
        cmocka_unit_test(peak_memory_leaves_out_the_page_cache_but_nothing_that_was_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
