/* Placement on real machines. Their numbering is as the hwloc project recorded it, under the names
 * given here, in its own test data. */
#include "machines.h"

#define NUMBERS_4S2C2T "pack:4 core:2 pu:2(indexes=0,8,4,12,1,9,5,13,2,10,6,14,3,11,7,15)"

struct recording {
    const char *name;
    const char *description;
    const char *online; /* NULL: every CPU. */
};

static const struct recording two_sockets_smt = {
    "24em64t-2n6c2t",
    "pack:2 [numa] core:6 "
    "pu:2(indexes=0,12,2,14,4,16,6,18,8,20,10,22,1,13,3,15,5,17,7,19,9,21,11,23)",
    NULL,
};
static const struct recording two_sockets_split = { "28intel64-2p2g7c-CoDgroups",
                                                    "pack:2 group:2 [numa] core:7 pu:1", NULL };
static const struct recording four_sockets_smt = { "16em64t-4s2c2t", NUMBERS_4S2C2T, NULL };
static const struct recording uneven = { "16em64t-4s2c2t-offlines", NUMBERS_4S2C2T,
                                         "0-1,3-4,6,12,15" };

static struct machine load(const struct recording *recording)
{
    struct machine machine = machine_load(recording->description);
    if (!recording->online)
        return machine;
    hwloc_bitmap_t online = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(online, recording->online);
    assert_int_equal(hwloc_topology_restrict(machine.topology, online, 0), 0);
    cpus_declare(machine.cpus, (unsigned)hwloc_bitmap_weight(online), false, 0);
    hwloc_bitmap_free(online);
    return machine;
}

static char *take(const struct machine *machine, unsigned count)
{
    g_autoptr(GArray) taken = cpus_take(machine->cpus, count);
    return cpus_format(taken);
}

static void jobs_stay_on_one_socket_although_its_numbers_interleave(void **state)
{
    automachine struct machine machine = load(&two_sockets_smt);
    assert_new_string(take(&machine, 4), "0,2,12,14");
    assert_new_string(take(&machine, 12), "1,3,5,7,9,11,13,15,17,19,21,23");
    assert_new_string(take(&machine, 8), "4,6,8,10,16,18,20,22");
}

static void a_job_stays_by_one_memory_node_of_a_split_socket(void **state)
{
    automachine struct machine machine = load(&two_sockets_split);
    assert_new_string(take(&machine, 4), "0-3");
    assert_new_string(take(&machine, 7), "7-13");
    assert_new_string(take(&machine, 14), "14-27");
}

static void four_sockets_hold_four_jobs_apart(void **state)
{
    automachine struct machine machine = load(&four_sockets_smt);
    assert_new_string(take(&machine, 2), "0,8");
    assert_new_string(take(&machine, 4), "1,5,9,13");
    assert_new_string(take(&machine, 8), "2-3,6-7,10-11,14-15");
    assert_new_string(take(&machine, 2), "4,12");
}

static void with_cpus_offline_a_job_takes_the_socket_that_fits_it(void **state)
{
    automachine struct machine machine = load(&uneven);
    assert_new_string(take(&machine, 3), "0,4,12");
    assert_new_string(take(&machine, 2), "3,15");
    assert_new_string(take(&machine, 2), "1,6");
}

static void a_node_that_counts_cores_gives_each_job_cores_of_its_own(void **state)
{
    automachine struct machine machine = load(&four_sockets_smt);
    cpus_declare(machine.cpus, 8, true, 0);
    assert_new_string(take(&machine, 1), "0");
    assert_new_string(take(&machine, 1), "4");
    assert_new_string(take(&machine, 6), "1-3,5-7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_stay_on_one_socket_although_its_numbers_interleave),
        cmocka_unit_test(a_job_stays_by_one_memory_node_of_a_split_socket),
        cmocka_unit_test(four_sockets_hold_four_jobs_apart),
        cmocka_unit_test(with_cpus_offline_a_job_takes_the_socket_that_fits_it),
        cmocka_unit_test(a_node_that_counts_cores_gives_each_job_cores_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
