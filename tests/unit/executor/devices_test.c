#include "executor/node/devices.h"

#include "machines.h"

static const struct nvml_paths FAKE = { FAKE_NVML_LIBRARY, FAKE_NVML_PROC };
static const struct nvml_paths ABSENT = { "/no/such/libnvidia-ml.so.1", "/proc" };

#define GRES(name_, type_, count_, ...)                                                            \
    (&(GresConfig){ PROTOBUF_C_MESSAGE_INIT(&gres_config__descriptor), .name = (name_),            \
                    .type = (type_), .count = (count_), __VA_ARGS__ })
#define FILES(...)                                                                                 \
    .files = (char *[]){ __VA_ARGS__ }, .n_files = ARRAY_LENGTH(((char *[]){ __VA_ARGS__ }))
#define SHARE(name_, type_, count_)                                                                \
    (&(Share){ .n_gres = 1,                                                                        \
               .gres = (GresShare *[]){                                                            \
                   &(GresShare){ .name = (name_), .type = (type_), .count = (count_) } } })
#define IDS(...) ((char *[]){ __VA_ARGS__, NULL })
#define autodevices cleanup_with(cleanup_devices)

static void cleanup_devices(struct devices **devices)
{
    devices_free(*devices);
}

/* `second` may be NULL. */
static void declare(struct devices *devices, unsigned neighbour, GresConfig *first,
                    GresConfig *second)
{
    Welcome welcome = WELCOME__INIT;
    welcome.gres = (GresConfig *[]){ first, second };
    welcome.n_gres = second ? 2 : 1;
    devices_declare(devices, &welcome, neighbour);
}

static struct devices *node_with(const struct nvml_paths *nvml, GresConfig *first,
                                 GresConfig *second)
{
    struct devices *devices = devices_new(nvml);
    declare(devices, 0, first, second);
    return devices;
}

/* The ids, or else why there are none. */
static char *take(struct devices *devices, const Share *share)
{
    g_auto(GStrv) taken = NULL;
    struct error err;
    if (devices_take(devices, share, &taken, &err) < 0)
        return xstrdup(err.message);
    return taken ? g_strjoinv(" ", taken) : xstrdup("");
}

static char *forbidden(const struct devices *devices, GStrv taken)
{
    g_autoptr(GArray) numbers = devices_forbidden(devices, taken);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < numbers->len; i++) {
        const struct device_number *number = &g_array_index(numbers, struct device_number, i);
        g_string_append_printf(text, "%s%u:%u", i ? " " : "", number->major, number->minor);
    }
    return g_string_free(text, false);
}

/* VISIBLE_AS=INDEX@FIRST_NEAR_CPU for each GPU. */
static char *described(const struct devices *devices, GStrv taken, bool is_fenced)
{
    automessage Lodging *lodging = lodging_on(TWO_SOCKETS, 1);
    devices_describe(devices, taken, is_fenced, lodging);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < lodging->n_gpus; i++) {
        const Gpu *gpu = lodging->gpus[i];
        g_string_append_printf(text, "%s%s=%u", i ? " " : "", gpu->visible_as, gpu->index);
        if (gpu->n_near_cpus)
            g_string_append_printf(text, "@%u", gpu->near_cpus[0]);
    }
    return g_string_free(text, false);
}

static void a_job_gets_gpus_of_one_socket_and_is_told_its_cpus(void **state)
{
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "a100", 4), NULL);
    assert_new_string(take(devices, SHARE("gpu", "a100", 1)), "GPU-a");
    assert_new_string(take(devices, SHARE("gpu", "a100", 2)), "GPU-c GPU-d");
    hwloc_bitmap_t near = devices_near_cpus(devices, IDS("GPU-c", "GPU-d"));
    assert_int_equal(hwloc_bitmap_to_ulong(near), 0xf0);
    hwloc_bitmap_free(near);
    assert_null(devices_near_cpus(devices, NULL));
}

static void a_small_job_leaves_a_whole_socket_whole(void **state)
{
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "a100", 4), NULL);
    devices_retake(devices, IDS("GPU-c"));
    assert_new_string(take(devices, SHARE("gpu", "a100", 1)), "GPU-d");
}

static void gpus_are_numbered_from_zero_only_inside_a_fence(void **state)
{
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "a100", 4), NULL);
    assert_new_string(described(devices, IDS("GPU-d", "GPU-b"), true), "0=1@0 1=3@4");
    assert_new_string(described(devices, IDS("GPU-d", "GPU-b"), false), "1=1@0 3=3@4");
    assert_new_string(described(devices, NULL, true), "");
}

static void a_mig_instance_goes_by_its_profile_and_its_uuid(void **state)
{
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "1g.10gb", 2), NULL);
    assert_new_string(take(devices, SHARE("gpu", "1g.10gb", 2)), "MIG-y MIG-z");
    assert_new_string(described(devices, IDS("MIG-z"), true), "MIG-z=6@4");
}

static void a_mig_instance_opens_its_gpu_and_only_its_own_capabilities(void **state)
{
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "1g.10gb", 2), NULL);
    assert_new_string(forbidden(devices, IDS("MIG-y")),
                      "195:1 195:0 195:2 195:3 238:90 238:91 238:110 238:111");
    autofree char *without_any = forbidden(devices, NULL);
    assert_contains(without_any, "195:7 238:100 238:101");
}

static void gpus_without_a_type_are_those_that_types_leave(void **state)
{
    autodevices struct devices *devices =
        node_with(&FAKE, GRES("gpu", NULL, 1), GRES("gpu", "A100_sxm4", 3));
    assert_new_string(take(devices, SHARE("gpu", NULL, 1)), "GPU-d");
}

static void nodes_on_one_machine_get_different_gpus(void **state)
{
    autodevices struct devices *devices = devices_new(&FAKE);
    declare(devices, 1, GRES("gpu", "a100", 2), NULL);
    assert_new_string(take(devices, SHARE("gpu", "a100", 2)), "GPU-c GPU-d");
}

static void gpus_taken_before_a_restart_are_busy_until_they_are_released(void **state)
{
    autodevices struct devices *devices = devices_new(&FAKE);
    devices_retake(devices, IDS("GPU-a"));
    devices_retake(devices, IDS("GPU-a")); /* By a job that had it earlier, and has ended. */
    devices_release(devices, IDS("GPU-a"));
    declare(devices, 0, GRES("gpu", "a100", 2), NULL);
    assert_false(devices_are_busy(devices, SHARE("gpu", "a100", 1)));
    assert_true(devices_are_busy(devices, SHARE("gpu", "a100", 2)));
    devices_release(devices, IDS("GPU-a"));
    assert_false(devices_are_busy(devices, SHARE("gpu", "a100", 2)));
}

static void a_lost_gpu_fails_only_jobs_that_need_it_and_only_until_it_is_back(void **state)
{
    setenv("FAKE_NVML_LOST", "0", 1);
    autodevices struct devices *devices = node_with(&FAKE, GRES("gpu", "a100", 4), NULL);
    assert_new_string(take(devices, SHARE("gpu", "a100", 3)), "GPU-c GPU-d GPU-b");
    assert_false(devices_are_busy(devices, SHARE("gpu", "a100", 1)));
    assert_new_string(take(devices, SHARE("gpu", "a100", 1)),
                      "some of its gpu:a100 is missing: NVML cannot examine GPU 0: GPU is lost");
    unsetenv("FAKE_NVML_LOST");
    assert_new_string(take(devices, SHARE("gpu", "a100", 1)), "GPU-a");
}

static void each_cause_of_missing_gpus_is_named(void **state)
{
    const struct {
        const struct nvml_paths *nvml;
        GresConfig *gres;
        const char *cause;
    } cases[] = {
        { &ABSENT, GRES("gpu", NULL, 2), "cannot load NVML" },
        { &FAKE, GRES("gpu", "v100", 2), "NVML finds 0 of the 2" },
        { &ABSENT, GRES("gpu", NULL, 2, FILES("/dev/full", "/no/such")), "/no/such: No such file" },
        { &ABSENT, GRES("gpu", NULL, 2, FILES("/dev/full", "/")), "/ is not a device file" },
        { &ABSENT, GRES("gpu", NULL, 2, FILES("/dev/full", "/dev/./full")), "the same device" },
        { &FAKE, GRES("gpu", NULL, 1), "no longer configured" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        autodevices struct devices *devices = node_with(cases[i].nvml, cases[i].gres, NULL);
        autofree char *refusal = take(devices, SHARE("gpu", cases[i].gres->type, 2));
        assert_contains(refusal, cases[i].cause);
    }
}

static void other_resources_are_fenced_if_they_have_files_and_else_only_counted(void **state)
{
    autodevices struct devices *devices =
        node_with(&FAKE, GRES("fpga", NULL, 1, FILES("/dev/full")), GRES("scratch", NULL, 1 << 30));
    assert_new_string(take(devices, SHARE("scratch", NULL, 1 << 20)), "");
    assert_new_string(take(devices, SHARE("fpga", NULL, 1)), "/dev/full");
    assert_new_string(forbidden(devices, NULL), "1:7");
    assert_new_string(forbidden(devices, IDS("/dev/full")), "");
    assert_new_string(described(devices, IDS("/dev/full"), true), "");
}

static void a_file_that_is_a_gpu_of_nvml_keeps_its_place_unless_it_is_divided(void **state)
{
    g_autoptr(GPtrArray) list = device_list_new();
    struct device *found = device_list_add(list, "GPU-a");
    found->numbers[found->number_count++] = (struct device_number){ .major = 1, .minor = 7 };
    const GresConfig *gres = GRES("gpu", "a100", 1, FILES("/dev/full"));
    struct error err;
    found->is_mig = true;
    assert_int_equal(device_list_claim(list, gres, 0, &err), -EINVAL);
    found->is_mig = false;
    assert_int_equal(device_list_claim(list, gres, 0, &err), 0);
    assert_int_equal(list->len, 1);
    assert_string_equal(found->type, "a100");
}

static void only_whole_gpus_of_nvml_can_be_saved(void **state)
{
    autodevices struct devices *devices =
        node_with(&FAKE, GRES("gpu", NULL, 7), GRES("fpga", NULL, 1, FILES("/dev/null")));
    uint64_t mib = 0;
    struct error err;
    assert_int_equal(devices_gauge(devices, IDS("GPU-a", "GPU-d"), &mib, &err), 0);
    assert_int_equal(mib, 4 << 10);
    assert_int_equal(devices_gauge(devices, IDS("GPU-a", "MIG-y"), &mib, &err), -ENOTSUP);
    assert_non_null(strstr(err.message, "MIG"));
    assert_int_equal(devices_gauge(devices, IDS("/dev/null"), &mib, &err), -ENOTSUP);
    assert_int_equal(devices_gauge(devices, IDS("GPU-gone"), &mib, &err), -ENODEV);
}

static void a_node_offers_no_make_for_a_type_of_several_models(void **state)
{
    autodevices struct devices *devices =
        node_with(&FAKE, GRES("gpu", "a100", 3), GRES("gpu", NULL, 2));
    g_auto(GStrv) offered = devices_list_makes(devices, NULL);
    assert_int_equal(g_strv_length(offered), 1);
    assert_string_equal(offered[0], "a100/NVIDIA A100-SXM4-80GB/580.65.06");
    g_auto(GStrv) needed = devices_list_makes(devices, IDS("GPU-d"));
    assert_string_equal(needed[0], "/NVIDIA A100-SXM4-80GB/580.65.06");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_gets_gpus_of_one_socket_and_is_told_its_cpus),
        cmocka_unit_test(a_small_job_leaves_a_whole_socket_whole),
        cmocka_unit_test(gpus_are_numbered_from_zero_only_inside_a_fence),
        cmocka_unit_test(a_mig_instance_goes_by_its_profile_and_its_uuid),
        cmocka_unit_test(a_mig_instance_opens_its_gpu_and_only_its_own_capabilities),
        cmocka_unit_test(gpus_without_a_type_are_those_that_types_leave),
        cmocka_unit_test(nodes_on_one_machine_get_different_gpus),
        cmocka_unit_test(gpus_taken_before_a_restart_are_busy_until_they_are_released),
        cmocka_unit_test(a_lost_gpu_fails_only_jobs_that_need_it_and_only_until_it_is_back),
        cmocka_unit_test(each_cause_of_missing_gpus_is_named),
        cmocka_unit_test(other_resources_are_fenced_if_they_have_files_and_else_only_counted),
        cmocka_unit_test(a_file_that_is_a_gpu_of_nvml_keeps_its_place_unless_it_is_divided),
        cmocka_unit_test(only_whole_gpus_of_nvml_can_be_saved),
        cmocka_unit_test(a_node_offers_no_make_for_a_type_of_several_models),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
