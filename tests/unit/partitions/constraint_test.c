#include "partitions/constraint.h"

#include "sites.h"

static const char cluster[] = "NodeName=DEFAULT RealMemory=1\n"
                              "NodeName=a Features=intel,avx2\n"
                              "NodeName=b Features=intel,avx512\n"
                              "NodeName=c Features=amd,avx2\n"
                              "NodeName=d Features=intel\n" PARTITION;

/* The letters of the nodes that match, or else the error. */
static char *outcome(const char *expression)
{
    autosite struct site *site = site_from(cluster);
    bool matches[] = { true, true, true, true };
    struct error err;
    if (constraint_match(site, expression, matches, &err) < 0)
        return xstrdup(err.message);
    char *letters = xcalloc(ARRAY_LENGTH(matches) + 1, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(matches); i++)
        if (matches[i])
            letters[strlen(letters)] = site->nodes[i].name[0];
    return letters;
}

static void assert_fails(const char *expression, const char *cause)
{
    autofree char *message = outcome(expression);
    assert_contains(message, cause);
}

static void features_combine_with_and_and_or(void **state)
{
    assert_new_string(outcome("avx2"), "ac");
    assert_new_string(outcome("intel & (avx2|avx512)"), "ab");
    assert_new_string(outcome("intel,avx2"), "a");
    assert_new_string(outcome("intel&amd"), "");
}

static void operators_apply_from_left_to_right(void **state)
{
    assert_new_string(outcome("intel|amd&avx2"), "ac");
    assert_new_string(outcome("avx2&amd|intel"), "abcd");
}

static void an_unknown_feature_gets_the_nearest_spelling(void **state)
{
    assert_fails("amd|Intel", "no node has the feature \"Intel\"; did you mean intel?");
    assert_fails("gpu", "no node has the feature \"gpu\"");
}

static void bad_syntax_is_pointed_at(void **state)
{
    assert_fails("", "expected a feature at the end");
    assert_fails("amd&&avx2", "expected a feature at \"&avx2\"");
    assert_fails("(amd", "expected \")\" at the end");
    assert_fails("amd avx2", "at \"avx2\"");
    assert_fails("[amd|intel]", "not supported");
    assert_fails("amd*2", "not supported");
}

static void a_huge_expression_is_refused(void **state)
{
    g_autofree char *deep = g_strnfill(1000, '(');
    g_autofree char *wide = g_strnfill(100000, 'a');
    assert_fails(deep, "nest more than");
    assert_fails(wide, "longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_combine_with_and_and_or),
        cmocka_unit_test(operators_apply_from_left_to_right),
        cmocka_unit_test(an_unknown_feature_gets_the_nearest_spelling),
        cmocka_unit_test(bad_syntax_is_pointed_at),
        cmocka_unit_test(a_huge_expression_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
