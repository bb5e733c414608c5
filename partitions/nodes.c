#include "partitions/nodes.h"

#include <inttypes.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/text.h"
#include "partitions/gres.h"
#include "partitions/values.h"

static uint64_t or_one(uint64_t count)
{
    return count ? count : 1;
}

/* Works out what the line leaves out. CPUs may count sockets, cores or threads. */
static int derive_topology(const struct node_draft *draft, struct site_node *node,
                           struct error *err)
{
    uint64_t boards = or_one(draft->boards), threads = or_one(draft->threads_per_core);
    uint64_t cores = or_one(draft->cores_per_socket);
    uint64_t sockets = boards * or_one(draft->sockets_per_board);
    if (!draft->sockets_per_board)
        sockets = boards * or_one(draft->cpus / (boards * cores * threads));
    else if (!draft->cores_per_socket)
        cores = or_one(draft->cpus / (sockets * threads));

    uint64_t total = sockets * cores * threads;
    uint64_t cpus = draft->cpus ? draft->cpus : total;
    if (total > UINT16_MAX)
        return error_set(err, ERANGE,
                         "sockets, cores and threads make %" PRIu64 " CPUs; the most is %d", total,
                         UINT16_MAX);
    if (cpus != sockets && cpus != sockets * cores && cpus != total)
        return error_set(err, EINVAL,
                         "CPUs=%" PRIu64 " does not match Sockets=%" PRIu64
                         " CoresPerSocket=%" PRIu64 " ThreadsPerCore=%" PRIu64
                         "; write CPUs=%" PRIu64 ", or correct the others",
                         cpus, sockets, cores, threads, total);
    node->cpus = (uint32_t)cpus;
    node->sockets = (uint32_t)sockets;
    node->cores_per_socket = (uint32_t)cores;
    node->threads_per_core = (uint32_t)threads;
    node->cpus_per_core = cpus == total ? (uint32_t)threads : 1;
    return 0;
}

/* For nodes and sets, whose names stand beside ALL in lists. */
static int check_listable_name(const char *name, struct error *err)
{
    if (g_ascii_strcasecmp(name, "ALL") == 0 || g_ascii_strcasecmp(name, "DEFAULT") == 0)
        return error_set(err, EINVAL, "\"%s\" is a reserved word; choose another name", name);
    return name_check(name, err);
}

/* `defined` maps the name of each node so far to its draft. */
static int add_nodes(const struct node_draft *draft, GArray *nodes, GHashTable *defined,
                     struct error *err)
{
    struct site_node node = { .memory_mib = draft->memory_mib,
                              .tmp_disk_mib = draft->tmp_disk_mib,
                              .weight = draft->weight };
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    if (hostlist_expand(draft->names.value, &list, err) < 0 ||
        derive_topology(draft, &node, err) < 0)
        return -err->code;
    if (list.count == 0)
        return error_set(err, EINVAL, "the list is empty; name nodes, as in n[1-4]");
    if (nodes->len + list.count > MAX_HOSTLIST_NAMES)
        return error_set(err, E2BIG, "a site has at most %d nodes", MAX_HOSTLIST_NAMES);

    for (size_t i = 0; i < list.count; i++) {
        if (check_listable_name(list.names[i], err) < 0)
            return -err->code;
        const struct node_draft *earlier = g_hash_table_lookup(defined, list.names[i]);
        if (earlier)
            return error_set(err, EEXIST, "node %s is already defined at %s:%u; keep one",
                             list.names[i], earlier->names.origin.file, earlier->names.origin.line);
        node.name = g_strdup(list.names[i]);
        node.features = list_split(draft->features);
        g_array_append_val(nodes, node);
        g_hash_table_insert(defined, node.name, (void *)draft);
    }
    if (draft->memory_mib == 0)
        return error_set(err, EINVAL,
                         "%.80s has no RealMemory; give the MiB that jobs may use on each node, as "
                         "in RealMemory=64000",
                         draft->names.value);
    return 0;
}

static int compare_names(const void *left, const void *right)
{
    const struct site_node *a = left, *b = right;
    return strverscmp(a->name, b->name);
}

int nodes_build(struct site *site, const GArray *drafts, const char *gres_types, struct error *err)
{
    g_autoptr(GHashTable) defined = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(struct site_node));
    int result = 0;
    for (unsigned i = 0; i < drafts->len && result == 0; i++) {
        const struct node_draft *draft = &g_array_index(drafts, struct node_draft, i);
        unsigned first = nodes->len;
        if (add_nodes(draft, nodes, defined, err) < 0)
            result = error_in(err, &draft->names);
        for (unsigned n = first; n < nodes->len && result == 0; n++)
            if (gres_declare(&g_array_index(nodes, struct site_node, n), draft->gres.value,
                             gres_types, err) < 0)
                result = error_in(err, &draft->gres);
    }
    g_array_sort(nodes, compare_names);
    site->node_count = nodes->len;
    site->nodes = (struct site_node *)g_array_free(nodes, FALSE);
    for (unsigned i = 0; i < site->node_count; i++) {
        site->nodes[i].index = i;
        g_hash_table_insert(site->nodes_by_name, site->nodes[i].name, &site->nodes[i]);
    }
    return result;
}

static int choose_by_name(const struct site *site, GHashTable *sets, const char *name, bool *chosen,
                          struct error *err)
{
    const struct site_node *node = site_find_node(site, name);
    if (node) {
        chosen[node->index] = true;
        return 0;
    }
    const bool *set = g_hash_table_lookup(sets, name);
    if (!set && g_ascii_strcasecmp(name, "ALL") != 0)
        return error_set(err, ENOENT,
                         "there is no node or NodeSet \"%s\"; add a NodeName line for it, or take "
                         "it off this list",
                         name);
    for (unsigned i = 0; i < site->node_count; i++)
        chosen[i] |= !set || set[i];
    return 0;
}

int nodes_choose(const struct site *site, GHashTable *sets, const struct setting *nodes,
                 bool *chosen, struct error *err)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    if (nodes->value && hostlist_expand(nodes->value, &list, err) < 0)
        return error_in(err, nodes);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < list.count; i++)
        if (g_hash_table_add(seen, list.names[i]) &&
            choose_by_name(site, sets, list.names[i], chosen, err) < 0)
            return error_in(err, nodes);
    return 0;
}

static int refuse_feature(const struct site *site, const char *feature, struct error *err)
{
    struct spelling spelling = { .typed = feature };
    for (unsigned i = 0; i < site->node_count; i++)
        for (char **known = site->nodes[i].features; *known; known++)
            spelling_offer(&spelling, *known);
    if (spelling.nearest)
        return error_set(err, ENOENT, "no node has the feature \"%.80s\"; did you mean %s?",
                         feature, spelling.nearest);
    return error_set(err, ENOENT, "no node has the feature \"%.80s\"", feature);
}

int nodes_choose_by_feature(const struct site *site, const char *feature, bool *chosen,
                            struct error *err)
{
    bool found = false;
    for (unsigned i = 0; i < site->node_count; i++)
        if (g_strv_contains((const char *const *)site->nodes[i].features, feature))
            found = chosen[i] = true;
    return found ? 0 : refuse_feature(site, feature, err);
}

static int check_set(const struct site *site, GHashTable *sets, const struct node_set_draft *draft,
                     struct error *err)
{
    const char *name = draft->name.value;
    if (site_find_node(site, name) || g_hash_table_contains(sets, name))
        return error_set(err, EEXIST, "%s already names a node or a set; choose another name",
                         name);
    if (!draft->nodes.value && !draft->feature.value)
        return error_set(err, EINVAL, "%.80s has no members; give Nodes or Feature", name);
    return check_listable_name(name, err);
}

int node_set_define(const struct site *site, GHashTable *sets, const struct node_set_draft *draft,
                    struct error *err)
{
    if (check_set(site, sets, draft, err) < 0)
        return error_in(err, &draft->name);
    autofree bool *members = xcalloc(site->node_count, sizeof *members);
    if (nodes_choose(site, sets, &draft->nodes, members, err) < 0)
        return -err->code;
    if (draft->feature.value &&
        nodes_choose_by_feature(site, draft->feature.value, members, err) < 0)
        return error_in(err, &draft->feature);
    g_hash_table_insert(sets, (void *)draft->name.value, take_pointer(&members));
    return 0;
}
