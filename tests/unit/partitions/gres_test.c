#include <inttypes.h>

#include "sites.h"

#define NODES_WITH(gres) "NodeName=n[1-2] CPUs=8 RealMemory=4000 Gres=" gres "\n" PARTITION

static void assert_gres(const char *text, unsigned index, const char *expected)
{
    autosite struct site *site = site_from(text);
    const struct site_node *node = &site->nodes[index];
    g_autoptr(GString) found = g_string_new(NULL);
    for (unsigned i = 0; i < node->gres_count; i++) {
        g_autofree char *files = g_strjoinv(",", node->gres[i].files);
        g_string_append_printf(found, "%s:%s:%" PRIu64 "(%s)", node->gres[i].name,
                               node->gres[i].type ?: "-", node->gres[i].count, files);
    }
    assert_string_equal(found->str, expected);
}

static void a_node_lists_its_resources(void **state)
{
    assert_gres("GresTypes=gpu,nic\n" NODES_WITH("gpu:a100:2,gpu:1g.10gb:7,nic:4"), 1,
                "gpu:a100:2()gpu:1g.10gb:7()nic:-:4()");
    assert_gres(NODES_WITH("gpu:2080ti,fpga,scratch:2K,nic:0"), 0,
                "gpu:2080ti:1()fpga:-:1()scratch:-:2048()");
    assert_gres("NodeName=DEFAULT Gres=gpu:2\n" NODES PARTITION, 3, "gpu:-:2()");
    assert_gres("NodeName=DEFAULT Gres=gpu:2\n" NODES_WITH(""), 0, "");
}

static void a_bad_list_is_refused_with_its_place(void **state)
{
    assert_refused(NODES_WITH("gpu:1,shard:8"), "site.conf:1: Gres: \"shard:8\": shard is not");
    assert_refused("\nGresTypes=gpu,mps", "site.conf:2: GresTypes: mps is not supported");
    assert_refused(NODES_WITH("lustre:no_consume:4"), "no_consume is not supported");
    assert_refused(NODES_WITH("gpu:a:b:c"), "write NAME[:TYPE][:COUNT]");
    assert_refused(NODES_WITH("gpu:1,"), "write NAME[:TYPE][:COUNT]");
    assert_refused(NODES_WITH("gpu:1,gpu:2"), "comes twice");
    assert_refused(NODES_WITH("tmp:800G"), "count in a larger unit");
    assert_refused(NODES_WITH("a,b,c,d,e,f,g,h,i"), "at most 8 kinds");
    assert_refused(NODES_WITH("nic:1") "GresTypes=gpu", "GresTypes does not list nic");
}

static void gres_lines_add_files_and_types(void **state)
{
    const char *text = "AutoDetect=nvml\n"
                       "NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-3\n"
                       "NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia4 Count=1\n"
                       "NodeName=n2 AutoDetect=off\n"
                       "Name=nic Count=4\n" NODES_WITH("gpu:3,nic:4");
    assert_gres(text, 0, "gpu:a100:3(/dev/nvidia0,/dev/nvidia1,/dev/nvidia4)nic:-:4()");
    assert_gres(text, 1, "gpu:-:3()nic:-:4()");
}

static void gres_lines_must_agree_with_the_nodes(void **state)
{
#define TWO NODES_WITH("gpu:a100:2")
    assert_refused(TWO "Name=gpu File=/dev/g[0-2]", "site.conf:3: node n1 has 2 of gpu:a100");
    assert_refused(TWO "Name=gpu File=/dev/g0\nName=gpu Count=1", "site.conf:4: node n1 has 2");
    assert_refused(TWO "Name=gpu File=/dev/g0,/dev/g0", "has /dev/g0 already");
    assert_refused(TWO "Name=gpu File=/dev/g[0-1] Count=3", "Count=3, but File names 2");
    assert_refused(TWO "Name=gpu File=g[0-1]", "not a full path");
    assert_refused(TWO "NodeName=n2 Name=gpu Type=v100", "Gres= of n2 does not list gpu:v100");
    assert_refused(TWO "Name=nic", "no node's Gres= lists nic");
    assert_refused(TWO "NodeName=n9 Name=gpu", "there is no node \"n9\"");
    assert_refused(TWO "Name=mps Count=100", "site.conf:3: Name: mps is not supported");
    assert_refused(TWO "AutoDetect=rsmi", "\"rsmi\" is not supported");
    assert_refused(TWO "Name=gpu MultipleFiles=/dev/a,/dev/b",
                   "MultipleFiles=/dev/a,/dev/b is not");
}

static void a_partition_overrides_the_defaults_for_each_gpu(void **state)
{
    autosite struct site *site =
        site_from("DefCpuPerGPU=4 DefMemPerGPU=2G\n" NODES PARTITION
                  "PartitionName=own Nodes=ALL DefCpuPerGPU=0 DefMemPerGPU=100\n");
    assert_int_equal(site->partitions[0].default_cpus_per_gpu, 4);
    assert_int_equal(site->partitions[0].default_memory_per_gpu_mib, 2048);
    assert_int_equal(site->partitions[1].default_cpus_per_gpu, 0);
    assert_int_equal(site->partitions[1].default_memory_per_gpu_mib, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_lists_its_resources),
        cmocka_unit_test(a_bad_list_is_refused_with_its_place),
        cmocka_unit_test(gres_lines_add_files_and_types),
        cmocka_unit_test(gres_lines_must_agree_with_the_nodes),
        cmocka_unit_test(a_partition_overrides_the_defaults_for_each_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
