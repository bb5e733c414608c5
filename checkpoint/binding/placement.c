#include "checkpoint/binding/placement.h"

#include <fcntl.h>
#include <sched.h>

#include "checkpoint/binding/memory_placement.h"
#include "checkpoint/binding/memory_policy.h"
#include "checkpoint/binding/stale_cpus.h"
#include "checkpoint/process/pid_list.h"
#include "checkpoint/process/puppet.h"
#include "common/job_mount.h"
#include "common/message.h"

static Lodging *read_lodging(const struct checkpoint_setup *setup, struct error *err)
{
    autofree char *path = xasprintf("%s/" FILES_LODGING, setup->rebuilt_folder);
    return message_load(AT_FDCWD, path, &lodging__descriptor, err);
}

static int note_thread(PlacedProcess *process, int tid, struct error *err)
{
    struct id_set cpus = { 0 };
    if (sched_getaffinity(tid, sizeof cpus, (cpu_set_t *)&cpus) < 0)
        return error_from_errno(err, "cannot read the CPUs of thread %d", tid);
    PlacedThread *thread = xcalloc(1, sizeof *thread);
    placed_thread__init(thread);
    thread->tid = tid;
    thread->cpus = id_set_format(&cpus);
    thread->policy = memory_policy_of_thread(tid);
    process->threads =
        xreallocarray(process->threads, process->n_threads + 1, sizeof(PlacedThread *));
    process->threads[process->n_threads++] = thread;
    return 0;
}

static int note_process(Placement *placement, int pid, struct error *err)
{
    PlacedProcess *process = xcalloc(1, sizeof *process);
    placed_process__init(process);
    process->pid = pid;
    placement->processes =
        xreallocarray(placement->processes, placement->n_processes + 1, sizeof(PlacedProcess *));
    placement->processes[placement->n_processes++] = process;
    autofree int *tids = pids_of_threads(pid, err);
    if (!tids || note_thread(process, pid, err) < 0)
        return -err->code;
    for (const int *tid = tids; *tid; tid++)
        if (*tid != pid && note_thread(process, *tid, err) < 0)
            return -err->code;
    memory_placement_note(process);
    process->remembers_cpus = stale_cpus_find(pid);
    return 0;
}

int placement_note(const struct checkpoint_setup *setup, Manifest *manifest, struct error *err)
{
    if (!setup->rebuilt_folder)
        return 0;
    automessage Lodging *lodging = read_lodging(setup, err);
    autofree int *pids = lodging ? pids_in_cgroup(setup->cgroup, err) : NULL;
    if (!pids)
        return -err->code;
    Placement *placement = manifest->placement = xcalloc(1, sizeof *placement);
    placement__init(placement);
    placement->n_cpus = placement->n_memory_nodes = lodging->n_cpus;
    placement->cpus = xcalloc(lodging->n_cpus + 1, sizeof(uint32_t));
    placement->memory_nodes = xcalloc(lodging->n_cpus + 1, sizeof(uint32_t));
    for (size_t i = 0; i < lodging->n_cpus; i++) {
        placement->cpus[i] = lodging->cpus[i]->number;
        placement->memory_nodes[i] = lodging->cpus[i]->memory_node;
    }
    for (const int *pid = pids; *pid; pid++)
        if (note_process(placement, *pid, err) < 0)
            return -err->code;
    return 0;
}

static struct id_set old_cpus_of(const PlacedProcess *process)
{
    struct id_set all = { 0 };
    for (size_t i = 0; i < process->n_threads; i++) {
        struct id_set cpus = id_set_parse(process->threads[i]->cpus);
        id_set_add_all(&all, &cpus);
    }
    return all;
}

/* The job's old CPUs to which no thread was bound. */
static struct id_set unclaimed_cpus(const struct relocation *relocation)
{
    struct id_set left = relocation_old_cpus(relocation);
    for (size_t i = 0; i < relocation->from->n_processes; i++) {
        const PlacedProcess *process = relocation->from->processes[i];
        for (size_t j = 0; j < process->n_threads; j++) {
            struct id_set cpus = id_set_parse(process->threads[j]->cpus);
            if (relocation_is_bound(relocation, &cpus))
                id_set_remove_all(&left, &cpus);
        }
    }
    return left;
}

static bool has_other_cpus(const struct relocation *relocation)
{
    struct id_set lost = relocation_old_cpus(relocation);
    struct id_set now = relocation_new_cpus(relocation);
    id_set_remove_all(&lost, &now);
    return id_set_count(&lost) > 0;
}

static int renew_process(const struct relocation *relocation, const PlacedProcess *process,
                         struct error *err)
{
    struct id_set own = old_cpus_of(process);
    bool is_stale = PUPPETS_WORK && process->remembers_cpus && has_other_cpus(relocation);
    for (size_t i = 0; i < process->n_threads; i++) {
        const PlacedThread *thread = process->threads[i];
        struct id_set old = id_set_parse(thread->cpus);
        /* The threads that it starts from now on will stay on its CPUs, and need room there. */
        if (i == 0 && is_stale && process->remembers_cpus->pins_threads) {
            old = unclaimed_cpus(relocation);
            id_set_add_all(&old, &own);
        }
        if (!relocation_is_bound(relocation, &old))
            continue;
        struct id_set cpus = relocate_cpus(relocation, &old);
        if (sched_setaffinity(thread->tid, sizeof cpus, (const cpu_set_t *)&cpus) < 0)
            return error_from_errno(err, "cannot bind thread %d", thread->tid);
    }
    if (is_stale && stale_cpus_disarm(process->pid, process->remembers_cpus, err) < 0)
        return -err->code;
    return memory_placement_renew(relocation, process, &own, err);
}

int placement_renew(const struct checkpoint_setup *setup, const Manifest *manifest,
                    struct error *err)
{
    if (!manifest->placement)
        return 0;
    automessage Lodging *lodging = read_lodging(setup, err);
    if (!lodging)
        return -err->code;
    struct relocation relocation = { manifest->placement, lodging, memory_nodes_allowed() };
    for (size_t i = 0; i < manifest->placement->n_processes; i++)
        if (renew_process(&relocation, manifest->placement->processes[i], err) < 0)
            return -err->code;
    return 0;
}
