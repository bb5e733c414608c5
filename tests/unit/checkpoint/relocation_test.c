#include "checkpoint/binding/relocation.h"

#include <linux/mempolicy.h>

#include "../common/checks.h"
#include "checkpoint/binding/memory_policy.h"
#include "common/message.h"

enum {
    CPUS_PER_NODE = 4,
    MAX_CPUS = 16
};

/* On a machine of four memory nodes. The result lasts until the next call. */
static const struct relocation *move(const char *from, const char *to)
{
    static uint32_t numbers[MAX_CPUS], nodes[MAX_CPUS];
    static Cpu cpus[MAX_CPUS], *pointers[MAX_CPUS];
    static Placement placement;
    static Lodging lodging;
    static struct relocation relocation;
    placement = (Placement){ .cpus = numbers, .memory_nodes = nodes };
    lodging = (Lodging){ .cpus = pointers };
    struct id_set old = id_set_parse(from), new = id_set_parse(to);
    for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        cpus[cpu] = (Cpu){ .number = cpu, .memory_node = cpu / CPUS_PER_NODE };
        if (id_set_has(&new, cpu))
            pointers[lodging.n_cpus++] = &cpus[cpu];
        if (id_set_has(&old, cpu)) {
            numbers[placement.n_cpus] = cpu;
            nodes[placement.n_cpus++] = cpus[cpu].memory_node;
        }
    }
    relocation = (struct relocation){ &placement, &lodging, id_set_parse("0-3") };
    return &relocation;
}

static void assert_cpus(const struct relocation *relocation, const char *old, const char *expected)
{
    struct id_set cpus = id_set_parse(old);
    struct id_set moved = relocate_cpus(relocation, &cpus);
    autofree char *text = id_set_format(&moved);
    assert_string_equal(text, expected);
}

static void assert_nodes(const struct relocation *relocation, const char *old,
                         const char *used_from, const char *expected)
{
    struct id_set nodes = id_set_parse(old), cpus = id_set_parse(used_from);
    struct id_set moved = relocate_nodes(relocation, &nodes, &cpus);
    autofree char *text = id_set_format(&moved);
    assert_string_equal(text, expected);
}

static void the_nth_cpu_stands_for_the_nth(void **state)
{
    assert_cpus(move("0-3", "2,5,8-9"), "0", "2");
    assert_cpus(move("0-3", "2,5,8-9"), "1-2", "5,8");
}

static void places_of_other_sizes_are_shared_out_in_proportion(void **state)
{
    assert_cpus(move("0-1", "8-13"), "1", "11-13");
    assert_cpus(move("0-3", "8-9"), "1", "8");
    assert_cpus(move("0-3", "8-9"), "2", "9");
}

static void a_thread_with_all_of_the_jobs_cpus_or_none_is_unbound(void **state)
{
    struct id_set some = id_set_parse("1"), all = id_set_parse("0-7"), none = id_set_parse("9");
    assert_true(relocation_is_bound(move("0-3", "4-7"), &some));
    assert_false(relocation_is_bound(move("0-3", "4-7"), &all));
    assert_false(relocation_is_bound(move("0-3", "4-7"), &none));
}

static void memory_stays_beside_the_cpus_that_use_it(void **state)
{
    assert_nodes(move("0-3", "6-9"), "0", "0", "1");
    assert_nodes(move("0-3", "6-9"), "0", "3", "2");
    assert_nodes(move("0-3", "6-9"), "0", "0-3", "1-2");
    assert_nodes(move("2-5", "8-11"), "0-1", "2-5", "2");
}

static void distant_memory_stays_distant(void **state)
{
    assert_nodes(move("2-5", "10-13"), "1", "2", "3");
    assert_nodes(move("0-3", "4-7"), "1", "0", "0,2-3");
    assert_nodes(move("0-3", "4-7"), "0-3", "0", "0-3");
    assert_nodes(move("0-3", "0,4,8,12"), "1", "0", "0-3");
}

static void assert_policy(const char *line, uint32_t mode, const char *nodes)
{
    automessage MemoryPolicy *policy = memory_policy_parse(line);
    assert_int_equal(policy->mode, mode);
    assert_string_equal(policy->nodes, nodes);
}

static void policies_are_read_as_the_kernel_prints_them(void **state)
{
    assert_null(memory_policy_parse("400000 default file=/bind:0 N0=1\n"));
    assert_policy("400000 bind:0,2-3 anon=1\n", MPOL_BIND, "0,2-3");
    assert_policy("400000 bind=static|balancing:1\n", MPOL_BIND | MPOL_F_NUMA_BALANCING, "1");
    assert_policy("400000 prefer:1\n", MPOL_PREFERRED, "1");
    assert_policy("400000 prefer (many):0-1 N0=1\n", MPOL_PREFERRED_MANY, "0-1");
    assert_policy("400000 local file=/a:1\n", MPOL_LOCAL, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nth_cpu_stands_for_the_nth),
        cmocka_unit_test(places_of_other_sizes_are_shared_out_in_proportion),
        cmocka_unit_test(a_thread_with_all_of_the_jobs_cpus_or_none_is_unbound),
        cmocka_unit_test(memory_stays_beside_the_cpus_that_use_it),
        cmocka_unit_test(distant_memory_stays_distant),
        cmocka_unit_test(policies_are_read_as_the_kernel_prints_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
