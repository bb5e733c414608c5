#include "cli/slurm/priority_table.h"
#include "cli/slurm/share_table.h"
#include "fixtures.h"

static const struct priority_weights weights = { .age = 1000, .size = 500 };
static struct error err;

static struct table priority_table(bool is_long, bool is_normalized)
{
    struct table table = { 0 };
    autofree char *format = priority_format(&weights, is_long, is_normalized, false);
    assert_int_equal(table_parse_letters(sprio_fields, format, &table, &err), 0);
    return table;
}

static char *in_sprio(bool is_long, bool is_normalized)
{
    struct sample_job job;
    sample_job_init(&job, 7);
    job.request.nice = 5;
    PriorityFactors factors = { .partition = "cpu", .priority = 434, .age = 0.25, .size = 0.375 };
    autotable struct table table = priority_table(is_long, is_normalized);
    return printed(&table, &(struct priority_row){ job_row_of(&job.info, 0), &factors, &weights });
}

static void sprio_shows_the_factors_that_have_a_weight(void **state)
{
    autotable struct table table = priority_table(false, false);
    assert_new_string(printed(&table, NULL),
                      "          JOBID PARTITION   PRIORITY       SITE        AGE    JOBSIZE\n");
    assert_new_string(in_sprio(false, false),
                      "              7 cpu              434          0        250        188\n");
    assert_new_string(in_sprio(false, true),
                      "              7 cpu       0.00000010 0.2500000  0.3750000 \n");
    autofree char *line = in_sprio(true, false);
    assert_contains(line, "     normal          0           5 ");
}

static void each_weight_stands_in_the_column_of_its_factor(void **state)
{
    autotable struct table table = priority_table(false, false);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    priority_weights_print(&weights, &table, stream);
    fclose(stream);
    assert_new_string(text,
                      "        Weights                               1       1000        500\n");
}

static char *in_sshare(const char *format, struct share_filter filter)
{
    /* clang-format off */
    FairShare *tree[] = {
        &(FairShare){ .account = "root", .shares = 1, .cpu_seconds = 400 },
        &(FairShare){ .account = "lab", .depth = 1, .shares = 3, .cpu_seconds = 400,
                      .share_of_level = 0.75, .usage_of_level = 1 },
        &(FairShare){ .account = "lab", .user = "jane", .depth = 2, .shares = 1, .cpu_seconds = 100,
                      .share_of_level = 0.5, .usage_of_level = 0.25, .has_factor = 1, .factor = 1 },
        &(FairShare){ .account = "lab", .user = "gus", .depth = 2, .shares = 1, .cpu_seconds = 300,
                      .share_of_level = 0.5, .usage_of_level = 0.75, .has_factor = 1, .factor = 0.5 },
        &(FairShare){ .account = "arts", .depth = 1, .shares = 1, .share_of_level = 0.25 },
    };
    /* clang-format on */
    struct share_row rows[ARRAY_LENGTH(tree)];
    size_t count = share_rows_select(tree, ARRAY_LENGTH(tree), &filter, rows);
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_report(sshare_fields, format, &table, &err), 0);
    table_delimit(&table, "|", false);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < count; i++)
        table_print_row(&table, &rows[i], stream);
    fclose(stream);
    return text;
}

static void sshare_shows_the_tree_with_the_columns_of_fair_tree(void **state)
{
    struct share_filter jane = { .users = *WORDS("jane") };
    assert_new_string(in_sshare("A,User,RawS,NormS,RawU,NormU,Eff,Fair,LevelFS", jane),
                      "root|||0.000000|400||1.000000||\n"
                      " lab||3|0.750000|400|1.000000|1.000000||0.750000\n"
                      "  lab|jane|1|0.500000|100|0.250000|0.250000|1.000000|2.000000\n"
                      " arts||1|0.250000|0|0.000000|0.000000||inf\n");
}

static void a_row_is_indented_only_beneath_what_is_shown(void **state)
{
    assert_new_string(in_sshare("Account,User", (struct share_filter){ .accounts = *WORDS("Lab") }),
                      "lab|\n lab|jane\n lab|gus\n");
    assert_new_string(in_sshare("Account,User", (struct share_filter){ .only_users = true }),
                      "lab|jane\nlab|gus\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sprio_shows_the_factors_that_have_a_weight),
        cmocka_unit_test(each_weight_stands_in_the_column_of_its_factor),
        cmocka_unit_test(sshare_shows_the_tree_with_the_columns_of_fair_tree),
        cmocka_unit_test(a_row_is_indented_only_beneath_what_is_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
