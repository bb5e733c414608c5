#include "executor/node/doctor.h"

#include "common/memory.h"
#include "executor/node/cpus.h"
#include "executor/node/keepers.h"

int examine_host(const struct spool *spool, const char *node, struct cgroups **cgroups,
                 GPtrArray *shortcomings, struct error *err)
{
    if (keeper_probe("sandbox", NULL, err) < 0)
        return error_prefix(err, "this host can run no job");
    *cgroups = cgroups_open(spool, node, shortcomings);
    autofree char *cache = g_build_filename(spool->path, SPOOL_CACHE, NULL);
    if (*cgroups && keeper_probe("checkpoints", cache, err) < 0)
        g_ptr_array_add(
            shortcomings,
            xasprintf("displaced jobs start again from the top, because %s", err->message));
    return 0;
}

static void print_topology(void)
{
    hwloc_topology_t topology;
    struct error err;
    if (cpus_load_topology(&topology, &err) < 0)
        return;
    printf("This host has %d CPUs in %d cores on %d socket(s), and %llu MiB of memory.\n",
           hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU),
           hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE),
           hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE),
           (unsigned long long)hwloc_get_root_obj(topology)->total_memory >> 20);
    hwloc_topology_destroy(topology);
}

int run_doctor(void)
{
    print_topology();
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = g_dir_make_tmp("sublet-doctor-XXXXXX", &failure);
    if (!folder) {
        printf("Cannot try anything: %s\n", failure->message);
        return 1;
    }
    struct spool spool;
    struct cgroups *cgroups = NULL;
    struct error err;
    g_autoptr(GPtrArray) shortcomings = g_ptr_array_new_with_free_func(free);
    if (spool_open(&spool, folder, &err) < 0 ||
        examine_host(&spool, "doctor", &cgroups, shortcomings, &err) < 0 ||
        cgroups_remove_all(&spool, &err) < 0)
        g_ptr_array_add(shortcomings, xstrdup(err.message));
    empty_folder(folder);
    rmdir(folder);

    for (unsigned i = 0; i < shortcomings->len; i++)
        printf("Lacking: %s.\n", (const char *)shortcomings->pdata[i]);
    if (shortcomings->len == 0)
        puts("Sandbox: works. Each job has its own processes, mounts and IPC.\n"
             "Limits: work. Cgroups hold each job to its CPUs, memory, GPUs and processes.\n"
             "Checkpoints: work. CRIU dumped and restored a process, with an ordinary user's file "
             "rights.");
    return shortcomings->len > 0;
}
