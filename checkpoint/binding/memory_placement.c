#include "checkpoint/binding/memory_placement.h"

#include <linux/mempolicy.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "checkpoint/binding/memory_policy.h"
#include "checkpoint/process/mappings.h"
#include "checkpoint/process/puppet.h"
#include "common/message.h"

enum {
    /* Of a mapping that lies on several nodes, one page in each stretch stands for the rest. */
    STRETCH_BYTES = 2 << 20,
    MAX_STRETCHES = 4096,
};

static void add_run(PlacedProcess *process, uint64_t start, uint64_t end, uint32_t node)
{
    PageRun *last = process->n_page_runs ? process->page_runs[process->n_page_runs - 1] : NULL;
    if (last && last->end == start && last->memory_node == node) {
        last->end = end;
        return;
    }
    PageRun run = PAGE_RUN__INIT;
    run.start = start;
    run.end = end;
    run.memory_node = node;
    process->page_runs =
        xreallocarray(process->page_runs, process->n_page_runs + 1, sizeof(PageRun *));
    process->page_runs[process->n_page_runs++] = message_copy(&run);
}

/* The page moves on by one in each stretch, or interleaved memory would seem to be on one node.
 * A stretch whose page the kernel cannot place goes with the one before. */
static void sample_runs(PlacedProcess *process, const struct mapping *mapping)
{
    uint64_t stretch =
        (1 + (mapping->end - mapping->start) / STRETCH_BYTES / MAX_STRETCHES) * STRETCH_BYTES;
    uint64_t offset = 0;
    int last_node = -1;
    for (uint64_t start = mapping->start, end; start < mapping->end; start = end) {
        end = MIN(start - start % stretch + stretch, mapping->end);
        uint64_t page = start + offset % (end - start);
        offset += (uint64_t)getpagesize();
        int node = -1;
        if (syscall(SYS_move_pages, process->pid, 1UL, &page, NULL, &node, 0) == 0 && node >= 0)
            last_node = node;
        if (last_node >= 0)
            add_run(process, start, end, (uint32_t)last_node);
    }
}

/* The line has a word such as "N1=300" for each node. */
static void note_pages(PlacedProcess *process, const struct mapping *mapping, const char *line)
{
    const char *first = strstr(line, " N");
    if (!first || !strstr(line, " anon="))
        return;
    if (strstr(first + 1, " N"))
        sample_runs(process, mapping);
    else
        add_run(process, mapping->start, mapping->end, (uint32_t)strtoul(first + 2, NULL, 10));
}

static void note_policy(PlacedProcess *process, const struct mapping *mapping, const char *line)
{
    const MemoryPolicy *usual = process->threads[0]->policy;
    automessage MemoryPolicy *policy = memory_policy_parse(line);
    if (!policy || (usual && usual->mode == policy->mode && !strcmp(usual->nodes, policy->nodes)))
        return;
    PolicyRange range = POLICY_RANGE__INIT;
    range.start = mapping->start;
    range.end = mapping->end;
    range.policy = policy;
    process->policy_ranges =
        xreallocarray(process->policy_ranges, process->n_policy_ranges + 1, sizeof(PolicyRange *));
    process->policy_ranges[process->n_policy_ranges++] = message_copy(&range);
}

static void note_mappings(PlacedProcess *process)
{
    autofree char *path = xasprintf("/proc/%d/numa_maps", process->pid);
    autofclose FILE *lines = fopen(path, "re");
    autofclose FILE *mappings = mappings_open(process->pid);
    autofree char *line = NULL;
    struct mapping mapping;
    for (size_t size = 0; lines && getline(&line, &size, lines) > 0 &&
                          mappings_next(mappings, &mapping) &&
                          strtoull(line, NULL, 16) == mapping.start;) {
        note_pages(process, &mapping, line);
        note_policy(process, &mapping, line);
    }
}

static void sum_up_runs(PlacedProcess *process)
{
    for (size_t i = 1; i < process->n_page_runs; i++)
        if (process->page_runs[i]->memory_node != process->page_runs[0]->memory_node)
            return;
    while (process->n_page_runs > 0) {
        automessage PageRun *run = process->page_runs[--process->n_page_runs];
        MESSAGE_SET(process, memory_node, run->memory_node);
    }
}

void memory_placement_note(PlacedProcess *process)
{
    struct id_set nodes = memory_nodes_allowed();
    if (id_set_count(&nodes) > 1) {
        note_mappings(process);
        sum_up_runs(process);
        return;
    }
    for (uint32_t node = 0; node < ID_LIMIT && !process->has_memory_node; node++)
        if (id_set_has(&nodes, node))
            MESSAGE_SET(process, memory_node, node);
}

static struct id_set follow_node(const struct relocation *relocation, uint32_t node,
                                 const struct id_set *cpus)
{
    struct id_set nodes = { 0 };
    id_set_add(&nodes, node);
    return relocate_nodes(relocation, &nodes, cpus);
}

static uint64_t put_nodes(struct puppet *puppet, const struct relocation *relocation,
                          const MemoryPolicy *policy, const struct id_set *cpus)
{
    struct id_set old = id_set_parse(policy->nodes);
    struct id_set nodes = relocate_nodes(relocation, &old, cpus);
    return puppet_put(puppet, &nodes, sizeof nodes);
}

/* Unlike move_pages(), mbind() takes no time over the parts of a mapping that are empty. */
static void move_run(struct puppet *puppet, const PageRun *run, const struct id_set *nodes)
{
    PUPPET_CALL(puppet, SYS_mbind, run->start, run->end - run->start, MPOL_BIND,
                puppet_put(puppet, nodes, sizeof *nodes), ID_LIMIT, MPOL_MF_MOVE);
    PUPPET_CALL(puppet, SYS_mbind, run->start, run->end - run->start, MPOL_DEFAULT);
}

static int renew_mappings(const struct relocation *relocation, const PlacedProcess *process,
                          const struct id_set *cpus)
{
    bool has_choice = id_set_count(&relocation->host_nodes) > 1;
    if (has_choice && process->has_memory_node) {
        struct id_set wanted = follow_node(relocation, process->memory_node, cpus);
        struct id_set others = relocation->host_nodes;
        id_set_remove_all(&others, &wanted);
        syscall(SYS_migrate_pages, process->pid, (unsigned long)ID_LIMIT, &others, &wanted);
    }
    if (process->n_page_runs + process->n_policy_ranges == 0)
        return 0;
    struct puppet *puppet = puppet_take(process->pid);
    for (size_t i = 0; has_choice && i < process->n_page_runs; i++) {
        struct id_set wanted = follow_node(relocation, process->page_runs[i]->memory_node, cpus);
        move_run(puppet, process->page_runs[i], &wanted);
    }
    for (size_t i = 0; i < process->n_policy_ranges; i++) {
        const PolicyRange *range = process->policy_ranges[i];
        PUPPET_CALL(puppet, SYS_mbind, range->start, range->end - range->start, range->policy->mode,
                    put_nodes(puppet, relocation, range->policy, cpus), ID_LIMIT);
    }
    return puppet_release(puppet);
}

static int renew_policy(const struct relocation *relocation, const PlacedThread *thread)
{
    struct id_set cpus = id_set_parse(thread->cpus);
    struct puppet *puppet = puppet_take(thread->tid);
    PUPPET_CALL(puppet, SYS_set_mempolicy, thread->policy->mode,
                put_nodes(puppet, relocation, thread->policy, &cpus), ID_LIMIT);
    return puppet_release(puppet);
}

int memory_placement_renew(const struct relocation *relocation, const PlacedProcess *process,
                           const struct id_set *cpus, struct error *err)
{
    int failure = renew_mappings(relocation, process, cpus);
    for (size_t i = 0; !failure && i < process->n_threads; i++)
        if (process->threads[i]->policy)
            failure = renew_policy(relocation, process->threads[i]);
    errno = failure;
    return failure ? error_from_errno(err, "cannot bind the memory of process %d", process->pid)
                   : 0;
}
