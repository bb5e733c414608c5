#include "common/text.h"

#include "checks.h"

static void pasted_characters_become_what_was_meant(void **state)
{
    assert_new_string(text_unpaste("\ufeff-J\u00a0\u201cit\u2019s\u201d\u200b\r"), "-J \"it's\"");
}

static void a_dash_before_a_long_option_becomes_two(void **state)
{
    assert_new_string(text_unpaste("\u2013requeue \u2014mem=1G"), "--requeue --mem=1G");
    assert_new_string(text_unpaste("\u2013p foo \u2013n4 n[1\u20134]"), "-p foo -n4 n[1-4]");
    assert_new_string(text_unpaste("\u2013\u2013job\u2011name -\u2013hold"), "--job-name --hold");
}

static void other_bytes_are_left_alone(void **state)
{
    const char *text = "caf\u00e9 \xa0 \xe9\r\t\xe2\x80";
    assert_new_string(text_unpaste(text), text);
}

static void control_characters_cannot_reach_a_terminal(void **state)
{
    assert_new_string(text_printable("a\033[2J\n\t\x7f"), "a?[2J???");
    assert_new_string(text_printable("\xc2\x9b|\x9b|\xe0\x82\x9b|\u2028"), "?|?|\xe0??|?");
    assert_new_string(text_printable("\u011b \u20ac \U0001f600"), "\u011b \u20ac \U0001f600");
}

static const char *nearest(const char *typed)
{
    const char *valid[] = { "MaxTime", "MinNodes", "MaxNodes", "mem" };
    struct spelling spelling = { .typed = typed };
    for (size_t i = 0; i < ARRAY_LENGTH(valid); i++)
        spelling_offer(&spelling, valid[i]);
    return spelling.nearest;
}

static void the_nearest_spelling_wins(void **state)
{
    assert_string_equal(nearest("maxnode"), "MaxNodes");
    assert_string_equal(nearest("MaxTmie"), "MaxTime");
    assert_string_equal(nearest("mme"), "mem");
}

static void a_distant_word_gets_no_suggestion(void **state)
{
    autofree char *long_word = xasprintf("%01000d", 0);
    assert_null(nearest(long_word));
    assert_null(nearest("Colour"));
    assert_null(nearest("m"));
    assert_null(nearest(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pasted_characters_become_what_was_meant),
        cmocka_unit_test(a_dash_before_a_long_option_becomes_two),
        cmocka_unit_test(other_bytes_are_left_alone),
        cmocka_unit_test(control_characters_cannot_reach_a_terminal),
        cmocka_unit_test(the_nearest_spelling_wins),
        cmocka_unit_test(a_distant_word_gets_no_suggestion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
