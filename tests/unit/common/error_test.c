#include "common/error.h"

#include "checks.h"

static void an_error_returns_its_negative_errno(void **state)
{
    struct error err;
    assert_int_equal(error_set(&err, ENOENT, "no job %d", 7), -ENOENT);
    assert_int_equal(err.code, ENOENT);
    assert_string_equal(err.message, "no job 7");
}

static void the_cause_follows_each_context(void **state)
{
    struct error err;
    errno = EACCES;
    error_from_errno(&err, "cannot open %s", "a");
    assert_int_equal(error_prefix(&err, "job %d", 7), -EACCES);
    assert_string_equal(err.message, "job 7: cannot open a: Permission denied");
}

static void an_error_without_an_errno_still_fails(void **state)
{
    struct error err;
    errno = 0;
    assert_int_equal(error_from_errno(&err, "odd"), -EIO);
}

static void a_message_may_quote_the_one_that_it_replaces(void **state)
{
    struct error err;
    error_set(&err, EINVAL, "inner");
    error_set(&err, EINVAL, "(%s)", err.message);
    assert_string_equal(err.message, "(inner)");
}

static void a_long_message_is_cut(void **state)
{
    struct error err;
    error_set(&err, EINVAL, "%*s", 5000, "");
    error_prefix(&err, "context");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
    assert_contains(err.message, "context: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_returns_its_negative_errno),
        cmocka_unit_test(the_cause_follows_each_context),
        cmocka_unit_test(an_error_without_an_errno_still_fails),
        cmocka_unit_test(a_message_may_quote_the_one_that_it_replaces),
        cmocka_unit_test(a_long_message_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
