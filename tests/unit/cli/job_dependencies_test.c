#include "cli/job_dependencies.h"

#include "common/dependency_text.h"
#include "fixtures.h"

static struct dependency_list list;
static struct error err;

static int parse(const char *text)
{
    return job_parse_dependencies(text, &list, &err);
}

static char *respelled(const char *text)
{
    assert_int_equal(parse(text), 0);
    JobRequest request = JOB_REQUEST__INIT;
    request.dependencies = list.items;
    request.n_dependencies = list.count;
    request.needs_one_dependency = list.needs_one;
    return dependency_list_text(&request);
}

static void every_kind_is_read_and_written(void **state)
{
    const char *all = "after:1+5,afterany:2,afterok:3_0,afternotok:4,aftercorr:5,singleton";
    assert_new_string(respelled(all), all);
    assert_int_equal(list.items[0]->delay_s, 300);
    assert_true(list.items[2]->has_array_task && !list.items[1]->has_array_task);
    assert_false(list.items[5]->has_job || list.needs_one);
}

static void short_forms_are_written_out(void **state)
{
    assert_new_string(respelled("7"), "afterany:7");
    assert_new_string(respelled("AfterOK:7:8_*, 9"), "afterok:7,afterok:8,afterany:9");
    assert_new_string(respelled("after:7+1:8?singleton"), "after:7+1?after:8?singleton");
    assert_new_string(respelled("afterok:7_[1-5:4,9]?8"),
                      "afterok:7_1?afterok:7_5?afterok:7_9?afterany:8");
}

static void an_empty_value_takes_them_away(void **state)
{
    assert_int_equal(parse("7?8"), 0);
    assert_null(respelled(""));
    assert_false(list.needs_one);
    assert_null(respelled("0"));
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        { "afterok", "a job id is missing after afterok" },
        { "afterok:", "a job id is missing after afterok" },
        { "afterok:7:", "a job id is missing" },
        { "afterok:7,", "is empty" },
        { "afterok:Submitted batch job 7", "Invalid job id Submitted batch job 7" },
        { "afterok:7.0", "whole jobs, not steps" },
        { "afterok:0", "Invalid job id 0" },
        { "afterok:7_[1", "Invalid job id" },
        { "after:+5", "a job id is empty" },
        { "after_ok:7", "did you mean afterok?" },
        { "afterburstbuffer:7", "give after, afterany" },
        { "afterok:7+5", "only \"after\" takes a delay" },
        { "after:7+soon", "the minutes after +" },
        { "singleton:7", "takes no job id" },
        { "7,8?9", "join them all by" },
        { "7?8,9", "join them all by" },
        { "afterok:7_[0-3999999]", "too many" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_refused(parse(cases[i][0]), err, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_read_and_written),
        cmocka_unit_test(short_forms_are_written_out),
        cmocka_unit_test(an_empty_value_takes_them_away),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
