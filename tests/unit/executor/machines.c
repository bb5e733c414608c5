#include "machines.h"

#define SETS(cpus, nodes)                                                                          \
    " cpuset=\"" #cpus "\" complete_cpuset=\"" #cpus "\" nodeset=\"" #nodes                        \
    "\" complete_nodeset=\"" #nodes "\""
#define OPEN(type, index, cpus, nodes)                                                             \
    "<object type=\"" #type "\" os_index=\"" #index "\"" SETS(cpus, nodes) ">\n"
#define CLOSE "</object>\n"
#define LEAF(type, index, cpus, nodes) OPEN(type, index, cpus, nodes) CLOSE

/* clang-format off */
const char UNEVEN[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n"
    OPEN(Machine, 0, 0x7f, 0x5)
        OPEN(Package, 0, 0x1f, 0x1)
            LEAF(NUMANode, 0, 0x1f, 0x1)
            OPEN(Core, 0, 0x3, 0x1) LEAF(PU, 0, 0x1, 0x1) LEAF(PU, 1, 0x2, 0x1) CLOSE
            OPEN(Core, 4, 0xc, 0x1) LEAF(PU, 2, 0x4, 0x1) LEAF(PU, 3, 0x8, 0x1) CLOSE
            OPEN(Core, 8, 0x10, 0x1) LEAF(PU, 4, 0x10, 0x1) CLOSE
        CLOSE
        OPEN(Package, 3, 0x60, 0x4)
            LEAF(NUMANode, 2, 0x60, 0x4)
            OPEN(Core, 0, 0x20, 0x4) LEAF(PU, 5, 0x20, 0x4) CLOSE
            OPEN(Core, 9, 0x40, 0x4) LEAF(PU, 6, 0x40, 0x4) CLOSE
        CLOSE
    CLOSE
    "</topology>\n";
/* clang-format on */

struct machine machine_load(const char *description)
{
    hwloc_topology_t topology = NULL;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    int size = (int)strlen(description) + 1;
    assert_int_equal(*description == '<' ? hwloc_topology_set_xmlbuffer(topology, description, size)
                                         : hwloc_topology_set_synthetic(topology, description),
                     0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    struct machine machine = { topology, cpus_new(topology) };
    cpus_declare(machine.cpus, (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU), false,
                 0);
    return machine;
}

void machine_clear(struct machine *machine)
{
    cpus_free(machine->cpus);
    hwloc_topology_destroy(machine->topology);
}

#define NEW(type, init)                                                                            \
    ({                                                                                             \
        type *new_ = xcalloc(1, sizeof(type));                                                     \
        init(new_);                                                                                \
        new_;                                                                                      \
    })

Lodging *lodging_on(const char *description, unsigned cpus)
{
    Lodging *lodging = NEW(Lodging, lodging__init);
    lodging->allocation = NEW(Allocation, allocation__init);
    JobInfo *job = lodging->allocation->job = NEW(JobInfo, job_info__init);
    job->status = NEW(JobStatus, job_status__init);
    job->submission = NEW(Submission, submission__init);
    job->submission->request = NEW(JobRequest, job_request__init);

    automachine struct machine machine = machine_load(description);
    g_autoptr(GArray) taken = cpus_take(machine.cpus, cpus);
    cpus_describe(machine.cpus, taken, lodging);
    return lodging;
}

Share *lodging_add_share(Lodging *lodging, unsigned tasks, unsigned cpus)
{
    JobStatus *status = lodging->allocation->job->status;
    autofree char *name = xasprintf("n%zu", status->n_shares + 1);
    Share share = SHARE__INIT;
    share.node = name;
    share.tasks = tasks;
    share.cpus = cpus;
    share.memory_mib = 1000;
    return APPEND_COPY(status, shares, &share);
}
