#include "cli/slurm/node_groups.h"

#include "cli/slurm/fields.h"
#include "fixtures.h"

/* Nodes n1 to n4 are in "all", and the first two in "foo" too. n1 is full, n3 has twice the CPUs
 * of the others, and n4 is down. */
static char *listing(const char *format, struct node_filter filter)
{
    NodeInfo nodes[4];
    char *names[] = { "n1", "n2", "n3", "n4" };
    for (size_t i = 0; i < ARRAY_LENGTH(nodes); i++)
        nodes[i] = (NodeInfo){ .name = names[i], .up = i != 3, .cpus = i == 2 ? 16 : 8 };
    nodes[0].allocated_cpus = 8;
    uint32_t indexes[] = { 0, 1, 2, 3 };
    PartitionInfo all = { .name = "all", .is_default = true, .nodes = indexes, .n_nodes = 4 };
    PartitionInfo foo = { .name = "foo", .nodes = indexes, .n_nodes = 2 };
    ClusterInfo cluster = { .nodes = (NodeInfo *[]){ &nodes[0], &nodes[1], &nodes[2], &nodes[3] },
                            .n_nodes = 4,
                            .partitions = (PartitionInfo *[]){ &all, &foo },
                            .n_partitions = 2 };

    struct error err;
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_letters(sinfo_fields, format, &table, &err), 0);
    struct node_groups groups = node_groups_make(&cluster, &filter, &table);
    qsort(groups.rows, groups.count, sizeof *groups.rows, node_group_compare);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < groups.count; i++)
        table_print_row(&table, &groups.rows[i], stream);
    fclose(stream);
    node_groups_clear(&groups);
    return text;
}

static void nodes_that_look_alike_share_a_row(void **state)
{
    assert_new_string(
        listing("%P %t %N", (struct node_filter){ 0 }),
        "all* down* n4\nall* alloc n1\nall* idle n[2-3]\nfoo alloc n1\nfoo idle n2\n");
}

static void a_node_of_two_partitions_counts_once_in_totals(void **state)
{
    assert_new_string(listing("%F %C", (struct node_filter){ 0 }), "1/2/1/4 8/24/8/40\n");
}

static void sizes_part_nodes_only_in_an_exact_listing(void **state)
{
    assert_new_string(listing("%c %N", (struct node_filter){ 0 }), "8+ n[1-4]\n");
    assert_new_string(listing("%c %N", (struct node_filter){ .exact = true }),
                      "8 n[1-2,4]\n16 n3\n");
}

static void a_partition_stays_listed_when_no_node_of_it_passes(void **state)
{
    struct node_filter down = { .states = 1U << NODE_DOWN };
    assert_new_string(listing("%R %D %t %c", down), "all 1 down* 8\nfoo 0 n/a 0\n");
    assert_new_string(listing("%N", down), "n4\n");
}

static void a_node_in_trouble_shows_as_drained(void **state)
{
    NodeInfo node = { .name = "n1", .up = true, .cpus = 8, .trouble = "its disk is full" };
    ClusterInfo cluster = { .nodes = (NodeInfo *[]){ &node }, .n_nodes = 1 };
    struct node_group group = { &cluster, 0, (uint32_t[]){ 0 }, 1 };
    struct error err;
    autotable struct table table = { 0 };
    assert_int_equal(table_parse_letters(sinfo_fields, "%t %T %F %C %E", &table, &err), 0);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    table_print_row(&table, &group, stream);
    node.allocated_cpus = 2;
    table_print_row(&table, &group, stream);
    fclose(stream);
    assert_new_string(text, "drain drained 0/0/1/1 0/0/8/8 its disk is full\n"
                            "drng draining 1/0/0/1 2/0/6/8 its disk is full\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_that_look_alike_share_a_row),
        cmocka_unit_test(a_node_of_two_partitions_counts_once_in_totals),
        cmocka_unit_test(sizes_part_nodes_only_in_an_exact_listing),
        cmocka_unit_test(a_partition_stays_listed_when_no_node_of_it_passes),
        cmocka_unit_test(a_node_in_trouble_shows_as_drained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
