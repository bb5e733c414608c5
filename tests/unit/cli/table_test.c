#include "cli/sorter.h"
#include "fixtures.h"

struct fruit {
    const char *name;
    uint64_t count;
};

static const char *name_of(const void *row, struct cell *cell)
{
    return ((const struct fruit *)row)->name;
}

static const char *count_of(const void *row, struct cell *cell)
{
    return cell_number(cell, ((const struct fruit *)row)->count);
}

static const struct field fields[] = {
    { "Name", 'n', "NAME", .text = name_of, .width = -6 },
    { "Count", 'c', .text = count_of, .width = 3 },
    { 0 },
};

static const struct fruit banana = { "banana", 12 };
static struct error err;

static void letters_pad_cut_and_keep_the_text_between(void **state)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_letters(fields, "<%.8n|%4n|%c%%>%4c", &table, &err), 0);
    assert_new_string(printed(&table, NULL), "<    NAME|NAME|Count%>Coun\n");
    assert_new_string(printed(&table, &banana), "<  banana|bana|12%>12  \n");
    assert_new_string(printed(&table, &(struct fruit){ 0 }), "<  (null)|(nul|0%>0   \n");
}

static void names_are_twenty_wide_unless_they_have_a_colon(void **state)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_names(fields, "name,COUNT:.4|,na:;,count:3", &table, &err), 0);
    assert_new_string(printed(&table, &banana), "banana                12|banana;12 \n");
}

static void a_report_has_rules_and_marks_what_it_cuts(void **state)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_report(fields, "name,count,name%4 count%-4", &table, &err), 0);
    assert_new_string(printed(&table, NULL), "NAME   Cou NAME Coun \n------ --- ---- ---- \n");
    assert_new_string(printed(&table, &banana), "banana  12 ban+ 12   \n");
    table_delimit(&table, "|", false);
    assert_new_string(printed(&table, NULL), "NAME|Count|NAME|Count\n");
    table_delimit(&table, "::", true);
    assert_new_string(printed(&table, &(struct fruit){ 0 }), "::0::::0::\n");
}

static void cells_are_printable_and_measured_in_characters(void **state)
{
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_letters(fields, "%2n|%.6n|%n", &table, &err), 0);
    assert_new_string(printed(&table, &(struct fruit){ "pêche", 0 }), "pê| pêche|pêche\n");
    assert_new_string(printed(&table, &(struct fruit){ "\033[\n", 0 }), "?[|   ?[?|?[?\n");
}

static void bad_formats_are_refused(void **state)
{
    struct table table = { 0 };
    assert_refused(table_parse_letters(fields, "%z", &table, &err), err, "no field %z");
    assert_refused(table_parse_letters(fields, "%n %", &table, &err), err, "as in %.10i");
    assert_refused(table_parse_letters(fields, "%99999999999n", &table, &err), err, "at most");
    assert_refused(table_parse_names(fields, "cuont", &table, &err), err, "did you mean Count?");
    assert_refused(table_parse_names(fields, ",", &table, &err), err, "no fields");
    assert_refused(table_parse_report(fields, "name%x", &table, &err), err, "as in Name%20");
}

static int by_name(const void *a, const void *b)
{
    return strcmp(name_of(a, NULL), name_of(b, NULL));
}

static void sorting_takes_numbers_as_numbers(void **state)
{
    struct fruit rows[] = { { "c", 9 }, { "b", 10 }, { "a", 9 } };
    assert_int_equal(table_sort(fields, "-c", rows, 3, sizeof *rows, by_name, &err), 0);
    assert_new_string(xasprintf("%s%s%s", rows[0].name, rows[1].name, rows[2].name), "bac");
    assert_int_equal(table_sort(fields, "+count,-n", rows, 3, sizeof *rows, by_name, &err), 0);
    assert_new_string(xasprintf("%s%s%s", rows[0].name, rows[1].name, rows[2].name), "cab");
    assert_refused(table_sort(fields, "z", rows, 3, sizeof *rows, by_name, &err), err, "sort");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_pad_cut_and_keep_the_text_between),
        cmocka_unit_test(names_are_twenty_wide_unless_they_have_a_colon),
        cmocka_unit_test(a_report_has_rules_and_marks_what_it_cuts),
        cmocka_unit_test(cells_are_printable_and_measured_in_characters),
        cmocka_unit_test(bad_formats_are_refused),
        cmocka_unit_test(sorting_takes_numbers_as_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
