#include "cli/slurm/node_groups.h"

#include <string.h>

#include "cli/job_list.h"

/* One node in one partition. */
struct member {
    char *key; /* Its texts in the columns that tell nodes apart. */
    size_t partition;
    uint32_t node;
};

static int compare_numbers(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_members(const void *a, const void *b)
{
    const struct member *left = a;
    const struct member *right = b;
    int result = strcmp(left->key, right->key) ?: compare_numbers(left->node, right->node);
    return result ?: compare_numbers(left->partition, right->partition);
}

int node_group_compare(const void *a, const void *b)
{
    const struct node_group *left = a;
    const struct node_group *right = b;
    if (left->partition != right->partition || !left->count || !right->count)
        return compare_numbers(left->partition, right->partition);
    NodeInfo **nodes = left->cluster->nodes;
    int result =
        compare_numbers(node_state(nodes[left->nodes[0]]), node_state(nodes[right->nodes[0]]));
    return result ?: compare_numbers(left->nodes[0], right->nodes[0]);
}

struct usage node_group_nodes(const struct node_group *group)
{
    struct usage usage = { 0 };
    for (size_t i = 0; i < group->count; i++) {
        enum node_state state = node_state(group->cluster->nodes[group->nodes[i]]);
        usage.other += state == NODE_DOWN || state == NODE_DRAINED;
        usage.idle += state == NODE_IDLE;
        usage.allocated += state == NODE_MIXED || state == NODE_ALLOCATED || state == NODE_DRAINING;
    }
    return usage;
}

struct usage node_group_cpus(const struct node_group *group)
{
    struct usage usage = { 0 };
    for (size_t i = 0; i < group->count; i++) {
        const NodeInfo *node = group->cluster->nodes[group->nodes[i]];
        usage.allocated += node_busy_cpus(node);
        *(node_reason(node) ? &usage.other : &usage.idle) += node->cpus - node_busy_cpus(node);
    }
    return usage;
}

static char *key_of(const struct node_group *single, const struct node_filter *filter,
                    const struct table *table)
{
    if (filter->by_node)
        return xasprintf("%zu %u", single->partition, single->nodes[0]);
    char *key = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&key, &length);
    struct cell cell = { 0 };
    unsigned passed_over = filter->exact ? SUMS_UP : SUMS_UP | SHOWS_LEAST;
    for (size_t i = 0; i < table->count; i++)
        if (!(table->columns[i].field->traits & passed_over))
            fprintf(stream, "%s\n", field_value(table->columns[i].field, single, &cell) ?: "");
    cell_clear(&cell);
    fclose(stream);
    return key;
}

static bool passes(const struct node_filter *filter, const NodeInfo *node)
{
    return (!filter->states || (filter->states & (1U << node_state(node)))) &&
           !(node->up ? filter->only_dead : filter->only_responding) &&
           (filter->nodes.count == 0 || nodes_contain(&filter->nodes, node->name));
}

static bool shows_partitions(const struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].field->traits & OF_PARTITION)
            return true;
    return false;
}

/* The members are sorted. */
static void gather(struct node_groups *groups, const ClusterInfo *cluster,
                   const struct member *members, size_t count)
{
    uint32_t *next_node = groups->nodes;
    for (size_t i = 0; i < count;) {
        const char *key = members[i].key;
        struct node_group group = { cluster, members[i].partition, next_node, 0 };
        for (; i < count && strcmp(members[i].key, key) == 0; i++) {
            if (members[i].partition < group.partition)
                group.partition = members[i].partition;
            if (group.count == 0 || next_node[group.count - 1] != members[i].node)
                next_node[group.count++] = members[i].node;
        }
        next_node += group.count;
        groups->rows[groups->count++] = group;
    }
}

struct node_groups node_groups_make(const ClusterInfo *cluster, const struct node_filter *filter,
                                    const struct table *table)
{
    size_t most = 0;
    for (size_t i = 0; i < cluster->n_partitions; i++)
        most += cluster->partitions[i]->n_nodes ?: 1;
    struct node_groups groups = { .rows = xcalloc(most, sizeof *groups.rows),
                                  .nodes = xcalloc(most, sizeof *groups.nodes) };
    autofree struct member *members = xcalloc(most, sizeof *members);
    autowords struct words keys = { 0 };

    for (size_t i = 0; i < cluster->n_partitions; i++) {
        const PartitionInfo *partition = cluster->partitions[i];
        if (filter->partitions.count && !words_contain(&filter->partitions, partition->name))
            continue;
        size_t before = keys.count;
        for (size_t j = 0; j < partition->n_nodes; j++) {
            if (!passes(filter, cluster->nodes[partition->nodes[j]]))
                continue;
            char *key =
                key_of(&(struct node_group){ cluster, i, &partition->nodes[j], 1 }, filter, table);
            members[keys.count] = (struct member){ key, i, partition->nodes[j] };
            words_take(&keys, key);
        }
        if (keys.count == before && !filter->by_node && shows_partitions(table))
            groups.rows[groups.count++] = (struct node_group){ cluster, i, NULL, 0 };
    }
    qsort(members, keys.count, sizeof *members, compare_members);
    gather(&groups, cluster, members, keys.count);
    return groups;
}

void node_groups_clear(struct node_groups *groups)
{
    free(groups->rows);
    free(groups->nodes);
    *groups = (struct node_groups){ 0 };
}
