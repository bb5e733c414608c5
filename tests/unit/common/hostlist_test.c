#include "common/hostlist.h"

#include "checks.h"

/* The names, with a space after each. */
static char *expanded(const char *text)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    struct error err;
    assert_int_equal(hostlist_expand(text, &list, &err), 0);
    char *names = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&names, &length);
    for (size_t i = 0; i < list.count; i++)
        fprintf(stream, "%s ", list.names[i]);
    fclose(stream);
    return names;
}

static void assert_folds(const char *text, const char *expected)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    struct error err;
    assert_int_equal(hostlist_expand(text, &list, &err), 0);
    assert_new_string(hostlist_compress((const char *const *)list.names, list.count), expected);
    autofree char *names = expanded(text);
    assert_new_string(expanded(expected), names);
}

static void assert_refused(const char *text, const char *cause)
{
    struct hostlist list = { 0 };
    struct error err;
    assert_true(hostlist_expand(text, &list, &err) < 0);
    assert_null(list.names);
    assert_contains(err.message, cause);
}

static void ranges_expand_in_order_with_repeats(void **state)
{
    assert_new_string(expanded("n[3,1-3],login n1"), "n3 n1 n2 n3 login n1 ");
    assert_new_string(expanded("r[1-2]n[1,5]-ib"), "r1n1-ib r1n5-ib r2n1-ib r2n5-ib ");
    assert_new_string(expanded(""), "");
}

static void the_low_end_of_a_range_sets_its_width(void **state)
{
    assert_new_string(expanded("a[08-10],b[9-10],c[001-2]"), "a08 a09 a10 b9 b10 c001 c002 ");
}

static void neighbours_fold_and_keep_their_order(void **state)
{
    assert_folds("n1,n2,n3,n7,gpu01,gpu02", "n[1-3,7],gpu[01-02]");
    assert_folds("n2,n1,n1,login,login,n3", "n[2,1,1],login,login,n3");
    assert_folds("r[1-2]n[1-2]", "r1n[1-2],r2n[1-2]");
    assert_folds("", "");
}

static void folding_never_changes_the_padding(void **state)
{
    assert_folds("n9,n10,n011,n012,n13", "n[9-10,011-012,13]");
    assert_folds("n,n1,n99999999999999999998,n99999999999999999999",
                 "n,n1,n99[999999999999999998-999999999999999999]");
}

static void bad_syntax_is_named(void **state)
{
    assert_refused("n[1-4", "\"n[1-4\": a \"[\" is not closed");
    assert_refused("n1]", "has no \"[\"");
    assert_refused("n[4-1]", "4-1 descends");
    const char *bad[] = { "n[]", "n[a-b]", "n[1,]", "n[1-]", "n[[1]]", "n[99999999999999999999]" };
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_refused(bad[i], "as in n[1-4,7]");
}

static void a_huge_list_is_refused_before_it_is_made(void **state)
{
    assert_refused("n[0-999999999999999999]", "more than 1048576 names");
    assert_refused("a[1-65536]b[1-65536]c[1-65536]d[1-65536]", "more than 1048576 names");
    autofree char *long_name = xasprintf("%0254d[1-10]", 0);
    assert_refused(long_name, "longer than 255 bytes");
    autofree char *long_names = xasprintf("%0200d[1-1000000]", 0);
    assert_refused(long_names, "more than 32 MiB");
}

static void the_largest_list_folds_back(void **state)
{
    assert_folds("n[1-1048576]", "n[1-1048576]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_expand_in_order_with_repeats),
        cmocka_unit_test(the_low_end_of_a_range_sets_its_width),
        cmocka_unit_test(neighbours_fold_and_keep_their_order),
        cmocka_unit_test(folding_never_changes_the_padding),
        cmocka_unit_test(bad_syntax_is_named),
        cmocka_unit_test(a_huge_list_is_refused_before_it_is_made),
        cmocka_unit_test(the_largest_list_folds_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
