#include "cli/options.h"

#include "fixtures.h"

struct settings {
    bool all, long_form;
    const char *name, *node;
    struct words states;
    struct arguments arguments;
    struct error err;
};

#define AT(field) offsetof(struct settings, field)

static const struct option_row rows[] = {
    { "all", .letter = 'a', .variable = "TEST_ALL", .parse = option_flag, .offset = AT(all) },
    { "long", .letter = 'l', .parse = option_flag, .offset = AT(long_form) },
    { "name", "title", 'n', .value = "N", .variable = "TEST_NAME", .parse = option_text,
      .offset = AT(name) },
    { "name-of-node", .value = "N", .parse = option_text, .offset = AT(node) },
    { "states", .value = "LIST", .parse = option_words, .offset = AT(states) },
    { "gres", .letter = 'G', .variable = "TEST_GRES", .lacking = "no GPUs" },
    { 0 },
};

static struct settings got;
static const struct option_group groups[] = { { rows, &got }, { 0 } };

static int parse(const struct words *words, enum operand_order order)
{
    arguments_clear(&got.arguments);
    words_clear(&got.states);
    got = (struct settings){ 0 };
    if (options_read_environment(groups, &got.arguments, &got.err) < 0 ||
        options_read(groups, words, order, NULL, &got.arguments, &got.err) < 0)
        return -got.err.code;
    return options_apply(&got.arguments, &got.err);
}

#define PARSE(...) parse(WORDS(__VA_ARGS__), OPERANDS_ANYWHERE)

static char *operands(void)
{
    return join_with_commas(got.arguments.operands.items, got.arguments.operands.count);
}

static void letters_bundle_and_the_last_may_take_a_value(void **state)
{
    assert_int_equal(PARSE("-aln", "-x"), 0);
    assert_true(got.all && got.long_form);
    assert_string_equal(got.name, "-x");
    assert_int_equal(PARSE("-anl"), 0);
    assert_false(got.long_form);
    assert_string_equal(got.name, "l");
}

static void a_whole_name_beats_a_longer_one_and_a_prefix_must_be_unique(void **state)
{
    assert_int_equal(PARSE("--name", "a", "--name-=b=c", "--lo"), 0);
    assert_string_equal(got.name, "a");
    assert_string_equal(got.node, "b=c");
    assert_int_equal(PARSE("--ti=d"), 0);
    assert_string_equal(got.name, "d");
    assert_refused(PARSE("--na=x"), got.err, "ambiguous; write one of --name, --name-of-node");
}

static void options_may_follow_operands_until_two_dashes(void **state)
{
    assert_int_equal(PARSE("x", "-a", "-", "--", "-l"), 0);
    assert_true(got.all && !got.long_form);
    assert_new_string(operands(), "x,-,-l");
}

static void the_first_operand_can_end_the_options(void **state)
{
    assert_int_equal(parse(WORDS("-a", "job.sh", "-l", "–x", "--"), OPERANDS_END_OPTIONS), 0);
    assert_false(got.long_form);
    assert_new_string(operands(), "job.sh,-l,–x,--");
}

static void mistakes_are_named(void **state)
{
    assert_refused(PARSE("--staets=R"), got.err, "did you mean --states?");
    assert_refused(PARSE("-az"), got.err, "unknown option -z");
    assert_refused(PARSE("--=x"), got.err, "unknown option");
    assert_refused(PARSE("-n"), got.err, "--name needs a value");
    assert_refused(PARSE("--all=yes"), got.err, "--all takes no value");
    assert_refused(PARSE("-G2"), got.err, "--gres is not supported: no GPUs");
    assert_refused(PARSE("--states= ,"), got.err, "--states: the list is empty");
}

static void pasted_options_work_and_their_values_stay_as_they_are(void **state)
{
    assert_int_equal(PARSE("–all", "—name=“a–b”", "–name–of–node", "–c", "d–e"), 0);
    assert_true(got.all);
    assert_string_equal(got.name, "“a–b”");
    assert_string_equal(got.node, "–c");
    assert_new_string(operands(), "d–e");
    assert_int_equal(PARSE("-na–b"), 0);
    assert_string_equal(got.name, "a–b");
}

static void a_no_break_space_after_an_option_ends_its_word(void **state)
{
    assert_int_equal(PARSE("–all\u00a0-l\u00a0-n\u00a0x", "my\u00a0file"), 0);
    assert_true(got.all && got.long_form);
    assert_string_equal(got.name, "x");
    assert_new_string(operands(), "my\u00a0file");
}

static void variables_set_options(void **state)
{
    setenv("TEST_ALL", "1", 1);
    setenv("TEST_NAME", "inherited", 1);
    assert_int_equal(PARSE("-l"), 0);
    assert_true(got.all);
    assert_string_equal(got.name, "inherited");
    setenv("TEST_ALL", "no", 1);
    assert_int_equal(PARSE("-l"), 0);
    assert_false(got.all);
    setenv("TEST_GRES", "gpu:1", 1);
    assert_refused(PARSE("-l"), got.err, "TEST_GRES: --gres is not supported");
    clearenv();
}

static void lists_divide_at_commas_outside_brackets(void **state)
{
    assert_int_equal(PARSE("--states=x", "--states", "a b , 7_[1,2],,c"), 0);
    assert_int_equal(got.states.count, 3);
    assert_new_string(join_with_commas(got.states.items, 3), "a b,7_[1,2],c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_bundle_and_the_last_may_take_a_value),
        cmocka_unit_test(a_whole_name_beats_a_longer_one_and_a_prefix_must_be_unique),
        cmocka_unit_test(options_may_follow_operands_until_two_dashes),
        cmocka_unit_test(the_first_operand_can_end_the_options),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(pasted_options_work_and_their_values_stay_as_they_are),
        cmocka_unit_test(a_no_break_space_after_an_option_ends_its_word),
        cmocka_unit_test(variables_set_options),
        cmocka_unit_test(lists_divide_at_commas_outside_brackets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
