#include "cli/slurm/json_cluster.h"

#include "cli/slurm/gres_text.h"
#include "cli/slurm/json.h"
#include "cli/slurm/node_text.h"

/* Takes the text. */
static void put_new_text(json_t *object, const char *path, char *text)
{
    json_put_text(object, path, text);
    free(text);
}

static json_t *node_item(const ClusterInfo *cluster, uint32_t index)
{
    const NodeInfo *node = cluster->nodes[index];
    autowords struct words partitions = node_partitions(cluster, index);
    struct cell cell = { 0 };
    json_t *item = json_object();
    json_put_text(item, "name", node->name);
    json_put_text(item, "hostname", node->host ?: node->name);
    json_put(item, "state", json_of_flags(node_text_state(node)));
    json_put(item, "partitions", json_of_texts(partitions.items, partitions.count));
    json_put_count(item, "cpus", node->cpus);
    json_put_count(item, "effective_cpus", node->cpus);
    json_put_count(item, "alloc_cpus", node->allocated_cpus);
    json_put_count(item, "alloc_idle_cpus", node->cpus - node_busy_cpus(node));
    json_put_count(item, "sockets", node->sockets);
    json_put_count(item, "cores", node->cores_per_socket);
    json_put_count(item, "threads", node->threads_per_core);
    json_put_count(item, "real_memory", node->memory_mib);
    json_put_count(item, "alloc_memory", node->allocated_memory_mib);
    json_put_count(item, "weight", node->weight);
    json_put(item, "features", json_of_texts(node->features, node->n_features));
    json_put(item, "active_features", json_of_texts(node->features, node->n_features));
    put_new_text(item, "gres", gres_list_text(node->gres, node->n_gres));
    put_new_text(item, "gres_used", gres_list_text(node->allocated_gres, node->n_allocated_gres));
    json_put_text(item, "tres", node_text_configured(&cell, node));
    json_put_text(item, "tres_used", node_text_allocated(&cell, node));
    json_put_text(item, "reason", node_reason(node));
    json_put(item, "reason_changed_at", json_of_instant(node->drain ? node->drain->time : 0));
    put_new_text(item, "reason_set_by_user", node->drain ? drain_user(node->drain) : NULL);
    cell_clear(&cell);
    return item;
}

static void put_memory_limit(json_t *item, const char *path, uint64_t mib)
{
    json_put(item, path, json_of_optional(mib != 0, mib));
}

static json_t *partition_item(const ClusterInfo *cluster, const PartitionInfo *partition)
{
    struct cell cell = { 0 };
    uint64_t default_minutes = ((uint64_t)partition->default_time_s + 59) / 60;
    json_t *item = json_object();
    json_put_text(item, "name", partition->name);
    json_put(item, "partition/state", json_of_flags(partition->up ? "UP" : "DOWN"));
    put_new_text(item, "nodes/configured",
                 cluster_node_list(cluster, partition->nodes, partition->n_nodes));
    json_put_count(item, "nodes/total", partition->n_nodes);
    json_put_count(item, "cpus/total", partition_cpus(cluster, partition));
    json_put_text(item, "tres/configured", partition_text_resources(&cell, cluster, partition));
    put_new_text(item, "groups/allowed", partition_groups(partition));
    json_put(item, "owners", json_of_texts(partition->owners, partition->n_owners));
    json_put_count(item, "grace_time", partition->grace_time_s);
    json_put_count(item, "priority/tier", partition->priority_tier);
    json_put(item, "defaults/time", json_of_optional(default_minutes != 0, default_minutes));
    put_memory_limit(item, "defaults/partition_memory_per_cpu",
                     partition->default_memory_per_cpu_mib);
    put_memory_limit(item, "defaults/partition_memory_per_node",
                     partition->default_memory_per_node_mib);
    json_put(item, "maximums/time", json_of_time_limit(partition->max_time_s));
    json_put(item, "maximums/nodes", json_of_limit(partition->max_nodes));
    put_memory_limit(item, "maximums/partition_memory_per_cpu", partition->max_memory_per_cpu_mib);
    put_memory_limit(item, "maximums/partition_memory_per_node",
                     partition->max_memory_per_node_mib);
    cell_clear(&cell);
    return item;
}

static void put_usage(json_t *item, const char *key, struct usage usage)
{
    json_t *counts = json_object();
    json_put_count(counts, "allocated", usage.allocated);
    json_put_count(counts, "idle", usage.idle);
    json_put_count(counts, "other", usage.other);
    json_put_count(counts, "total", usage.allocated + usage.idle + usage.other);
    json_put(item, key, counts);
}

/* The nodes of a group are alike, so the two ends are the same. */
static void put_range(json_t *item, const char *key, uint64_t value)
{
    autofree char *least = xasprintf("%s/minimum", key), *most = xasprintf("%s/maximum", key);
    json_put_count(item, least, value);
    json_put_count(item, most, value);
}

static void put_likeness(json_t *item, const NodeInfo *node)
{
    json_put(item, "node/state", json_of_flags(node_text_state(node)));
    put_range(item, "cpus", node->cpus);
    put_range(item, "sockets", node->sockets);
    put_range(item, "cores", node->cores_per_socket);
    put_range(item, "threads", node->threads_per_core);
    put_range(item, "memory", node->memory_mib);
    put_range(item, "weight", node->weight);
    put_new_text(item, "features/total", join_with_commas(node->features, node->n_features));
    put_new_text(item, "features/active", join_with_commas(node->features, node->n_features));
    put_new_text(item, "gres/total", gres_list_text(node->gres, node->n_gres));
    put_new_text(item, "gres/used", gres_list_text(node->allocated_gres, node->n_allocated_gres));
    json_put_text(item, "reason/description", node_reason(node));
    json_put_count(item, "reason/time", node->drain ? (uint64_t)node->drain->time / 1000 : 0);
    put_new_text(item, "reason/user", node->drain ? drain_user(node->drain) : NULL);
}

static json_t *group_item(const struct node_group *group)
{
    const ClusterInfo *cluster = group->cluster;
    json_t *item = json_object(), *names = json_array();
    uint64_t allocated_mib = 0;
    for (size_t i = 0; i < group->count; i++) {
        json_array_append_new(names, json_of_text(cluster->nodes[group->nodes[i]]->name));
        allocated_mib += cluster->nodes[group->nodes[i]]->allocated_memory_mib;
    }
    put_usage(item, "nodes", node_group_nodes(group));
    json_put(item, "nodes/nodes", names);
    put_usage(item, "cpus", node_group_cpus(group));
    if (group->count > 0)
        put_likeness(item, cluster->nodes[group->nodes[0]]);
    json_put_count(item, "memory/allocated", allocated_mib);
    json_put(item, "partition", partition_item(cluster, cluster->partitions[group->partition]));
    return item;
}

void json_print_nodes(const ClusterInfo *cluster, const uint32_t *nodes, size_t count)
{
    struct json_document document = json_document_begin("nodes");
    for (size_t i = 0; i < count; i++)
        json_document_add(&document, node_item(cluster, nodes[i]));
    json_document_end(&document, cluster->name);
}

void json_print_partitions(const ClusterInfo *cluster, const uint32_t *partitions, size_t count)
{
    struct json_document document = json_document_begin("partitions");
    for (size_t i = 0; i < count; i++)
        json_document_add(&document, partition_item(cluster, cluster->partitions[partitions[i]]));
    json_document_end(&document, cluster->name);
}

void json_print_node_groups(const ClusterInfo *cluster, const struct node_groups *groups)
{
    struct json_document document = json_document_begin("sinfo");
    for (size_t i = 0; i < groups->count; i++)
        json_document_add(&document, group_item(&groups->rows[i]));
    json_document_end(&document, cluster->name);
}
