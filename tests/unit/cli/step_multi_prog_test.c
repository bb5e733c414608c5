#include "cli/step/multi_prog.h"

#include "fixtures.h"

enum {
    TASKS = 4
};

/* Each task's words with commas between, or the error. */
static void assert_gives(const char *text, const char *expected)
{
    struct words commands[TASKS] = { 0 };
    struct error err;
    int result = multi_prog_parse(text, "conf", commands, TASKS, &err);
    autofree char *listing = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&listing, &length);
    for (size_t rank = 0; rank < TASKS; rank++) {
        autofree char *command = join_with_commas(commands[rank].items, commands[rank].count);
        fprintf(stream, "%s;", command);
        words_clear(&commands[rank]);
    }
    fclose(stream);
    assert_string_equal(result < 0 ? err.message : listing, expected);
}

static void ranks_get_their_number_and_their_place(void **state)
{
    assert_gives("# roles\n\n3,1-2 work %t %o\n* lead %o", "lead,0;work,1,1;work,2,2;work,3,0;");
    assert_gives("0-99 a", "a;a;a;a;");
}

static void quotes_group_words_and_protect_percent_signs(void **state)
{
    assert_gives("0 a 'b %t' \"\" c\\ d\\\n e\r\n1-3 x\r\n", "a,b %t,,c d,e;x;x;x;");
}

static void faults_name_their_line(void **state)
{
    assert_gives("0-3 a\n\n2 b", "conf:3: task 2 has a command already");
    assert_gives("0-2 a", "conf has no command for task 3");
    assert_gives("0-3", "conf:1: no command follows the ranks");
    assert_gives("0-3 'a", "conf:1: a quote is not closed");
    assert_gives("3-0 a", "conf:1: \"3-0\" is not * or a list of ranks, such as 0,2-5");
}

static void the_highest_rank_gives_the_count(void **state)
{
    assert_int_equal(multi_prog_count("4-6,1 a 99\n0,2-3 b"), 7);
    assert_int_equal(multi_prog_count("0 a\n* b"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_get_their_number_and_their_place),
        cmocka_unit_test(quotes_group_words_and_protect_percent_signs),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(the_highest_rank_gives_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
