#include "machines.h"

/* `near` is a list such as "0-3", or NULL. */
static char *take_near(struct machine *machine, unsigned count, const char *near)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_bitmap_list_sscanf(set, near ?: "0"), 0);
    g_autoptr(GArray) taken = cpus_take_near(machine->cpus, count, near ? set : NULL);
    hwloc_bitmap_free(set);
    assert_int_equal(taken->len, count);
    return cpus_format(taken);
}

#define assert_takes(count, expected) assert_new_string(take_near(&machine, count, NULL), expected)
#define assert_takes_near(count, near, expected)                                                   \
    assert_new_string(take_near(&machine, count, near), expected)

/* NUMBER=SOCKET.CORE@MEMORY_NODE for each CPU, then the cores of each socket. */
static char *described(const char *description, unsigned count)
{
    automessage Lodging *lodging = lodging_on(description, count);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < lodging->n_cpus; i++) {
        const Cpu *cpu = lodging->cpus[i];
        g_string_append_printf(text, "%u=%u.%u@%u ", cpu->number, cpu->socket, cpu->core,
                               cpu->memory_node);
    }
    for (size_t i = 0; i < lodging->n_cores_on_socket; i++)
        g_string_append_printf(text, "[%u]", lodging->cores_on_socket[i]);
    return g_string_free(text, false);
}

static void small_jobs_fill_one_socket_and_leave_the_other_whole(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS);
    assert_takes(1, "0");
    assert_takes(2, "1-2");
    assert_takes(3, "4-6");
    assert_takes(2, "3,7");
}

static void a_wide_job_spans_as_few_sockets_as_it_can(void **state)
{
    automachine struct machine machine = machine_load(FOUR_SOCKETS_SMT);
    assert_takes(2, "0-1");
    assert_takes(8, "4-11");
    assert_takes(6, "2-3,12-15");
}

static void jobs_get_whole_cores_however_threads_are_numbered(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS_SMT_APART);
    assert_takes(2, "0,4");
    assert_takes(4, "2-3,6-7");
    assert_takes(2, "1,5");
}

static void odd_jobs_share_a_core_only_when_none_is_idle(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS_SMT);
    assert_takes(1, "0");
    assert_takes(3, "4-6");
    assert_takes(1, "2");
    assert_takes(1, "7");
    assert_takes(2, "1,3");
}

static void on_an_uneven_node_a_job_takes_the_part_that_fits_it(void **state)
{
    automachine struct machine machine = machine_load(UNEVEN);
    assert_takes(2, "5-6");
    assert_takes(1, "4");
    assert_takes(2, "0-1");
}

static void near_cpus_come_first_and_then_their_neighbours(void **state)
{
    automachine struct machine machine = machine_load(FOUR_SOCKETS_SMT);
    assert_takes(2, "0-1");
    assert_takes_near(4, "10-11", "8-11");
    assert_takes_near(2, "12-15", "12-13");
    assert_takes_near(2, "8-11", "2-3");
}

static void nearness_never_makes_jobs_share_a_core(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS_SMT);
    assert_takes_near(1, "5", "5");
    assert_takes_near(1, "4", "6");
}

static void released_cpus_are_taken_again_and_retaken_ones_are_not(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS);
    g_autoptr(GArray) first = cpus_take(machine.cpus, 4);
    cpus_release(machine.cpus, first);
    g_autoptr(GArray) second = cpus_take(machine.cpus, 4);
    assert_new_string(cpus_format(second), "0-3");
    cpus_release(machine.cpus, second);
    cpus_retake(machine.cpus, first);
    assert_takes(4, "4-7");
}

static void nodes_on_one_machine_keep_to_their_own_cpus(void **state)
{
    automachine struct machine machine = machine_load(TWO_SOCKETS_SMT);
    cpus_declare(machine.cpus, 4, false, 1);
    assert_takes(2, "4-5");
    assert_takes_near(2, "0-3", "6-7");
}

static void a_node_with_more_cpus_than_its_machine_shares_them_evenly(void **state)
{
    automachine struct machine machine = machine_load("core:2 pu:1");
    cpus_declare(machine.cpus, 8, false, 0);
    assert_takes(1, "0");
    assert_takes(2, "0-1");
    assert_takes(1, "1");
}

static void such_nodes_begin_on_different_cpus(void **state)
{
    automachine struct machine machine = machine_load("core:2 pu:1");
    cpus_declare(machine.cpus, 8, false, 1);
    assert_takes(1, "1");
    assert_takes(1, "0");
}

static void cpus_are_described_in_the_order_of_the_machine(void **state)
{
    assert_new_string(described(TWO_SOCKETS_SMT_APART, 6),
                      "0=0.0@0 4=0.0@0 1=0.1@0 5=0.1@0 2=1.0@1 6=1.0@1 [2][2]");
    assert_new_string(described(UNEVEN, 7),
                      "0=0.0@0 1=0.0@0 2=0.1@0 3=0.1@0 4=0.2@0 5=1.0@2 6=1.1@2 [3][2]");
    assert_new_string(described("pu:2", 4), "0=0.0@0 0=0.0@0 1=0.1@0 1=0.1@0 [2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_jobs_fill_one_socket_and_leave_the_other_whole),
        cmocka_unit_test(a_wide_job_spans_as_few_sockets_as_it_can),
        cmocka_unit_test(jobs_get_whole_cores_however_threads_are_numbered),
        cmocka_unit_test(odd_jobs_share_a_core_only_when_none_is_idle),
        cmocka_unit_test(on_an_uneven_node_a_job_takes_the_part_that_fits_it),
        cmocka_unit_test(near_cpus_come_first_and_then_their_neighbours),
        cmocka_unit_test(nearness_never_makes_jobs_share_a_core),
        cmocka_unit_test(released_cpus_are_taken_again_and_retaken_ones_are_not),
        cmocka_unit_test(nodes_on_one_machine_keep_to_their_own_cpus),
        cmocka_unit_test(a_node_with_more_cpus_than_its_machine_shares_them_evenly),
        cmocka_unit_test(such_nodes_begin_on_different_cpus),
        cmocka_unit_test(cpus_are_described_in_the_order_of_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
