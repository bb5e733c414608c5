#include "checkpoint/binding/relocation.h"

struct counterparts {
    struct id_set cpus, nodes;
};

/* Where the places differ in size, as whole nodes may, each CPU stands for its part of the whole.
 */
static void add_counterparts(const struct relocation *relocation, size_t index,
                             struct counterparts *found)
{
    size_t old_count = relocation->from->n_cpus;
    size_t new_count = relocation->to->n_cpus;
    size_t first = index * new_count / old_count;
    size_t end = (index + 1) * new_count / old_count;
    for (size_t i = first; i < new_count && (i == first || i < end); i++) {
        id_set_add(&found->cpus, relocation->to->cpus[i]->number);
        id_set_add(&found->nodes, relocation->to->cpus[i]->memory_node);
    }
}

struct id_set relocation_old_cpus(const struct relocation *relocation)
{
    struct id_set cpus = { 0 };
    for (size_t i = 0; i < relocation->from->n_cpus; i++)
        id_set_add(&cpus, relocation->from->cpus[i]);
    return cpus;
}

struct id_set relocation_new_cpus(const struct relocation *relocation)
{
    struct id_set all = relocation_old_cpus(relocation);
    return relocate_cpus(relocation, &all);
}

bool relocation_is_bound(const struct relocation *relocation, const struct id_set *cpus)
{
    size_t count = 0;
    for (size_t i = 0; i < relocation->from->n_cpus; i++)
        count += id_set_has(cpus, relocation->from->cpus[i]);
    return count > 0 && count < relocation->from->n_cpus;
}

struct id_set relocate_cpus(const struct relocation *relocation, const struct id_set *cpus)
{
    struct counterparts found = { 0 };
    for (size_t i = 0; i < relocation->from->n_cpus; i++)
        if (id_set_has(cpus, relocation->from->cpus[i]))
            add_counterparts(relocation, i, &found);
    return found.cpus;
}

static struct id_set distant_nodes(const struct relocation *relocation)
{
    struct id_set near = { 0 };
    for (size_t i = 0; i < relocation->to->n_cpus; i++)
        id_set_add(&near, relocation->to->cpus[i]->memory_node);
    struct id_set distant = relocation->host_nodes;
    id_set_remove_all(&distant, &near);
    return id_set_count(&distant) ? distant : near;
}

static struct id_set relocate_node(const struct relocation *relocation, uint32_t node,
                                   const struct id_set *cpus)
{
    const Placement *from = relocation->from;
    struct counterparts own = { 0 }, all = { 0 };
    for (size_t i = 0; i < from->n_cpus; i++) {
        if (from->memory_nodes[i] != node)
            continue;
        add_counterparts(relocation, i, &all);
        if (id_set_has(cpus, from->cpus[i]))
            add_counterparts(relocation, i, &own);
    }
    if (id_set_count(&own.nodes))
        return own.nodes;
    return id_set_count(&all.nodes) ? all.nodes : distant_nodes(relocation);
}

struct id_set relocate_nodes(const struct relocation *relocation, const struct id_set *nodes,
                             const struct id_set *cpus)
{
    struct id_set result = { 0 };
    for (uint32_t node = 0; node < ID_LIMIT; node++)
        if (id_set_has(nodes, node)) {
            struct id_set part = relocate_node(relocation, node, cpus);
            id_set_add_all(&result, &part);
        }
    return result;
}
