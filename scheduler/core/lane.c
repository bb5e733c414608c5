#include "scheduler/core/lane.h"

#include <string.h>

#include "common/job_state.h"
#include "scheduler/core/line.h"
#include "scheduler/core/queue.h"

static bool is_pinned(const struct demand *demand)
{
    return demand->parked && demand->parked->image->is_anchored;
}

static bool is_stranded(const struct demand *demand)
{
    return demand->parked && demand->parked->image->stranded && demand->parked->n_shares == 1;
}

static GString *key_of(const struct submission *submission, const struct demand *demand)
{
    GString *key = g_string_new(demand->exclusive && !demand->parked ? "x" : "");
    if (submission->filter)
        g_string_append_printf(key, "%s%s", demand->among ? "=" : "+", submission->filter->key);
    for (unsigned i = 0; i < demand->wants.count; i++)
        g_string_append_printf(key, "\n%s:%s", demand->wants.items[i]->name,
                               demand->wants.items[i]->type ?: "");
    if (is_pinned(demand) || is_stranded(demand)) {
        autofree char *nodes = job_node_list(demand->parked);
        g_string_append_printf(key, "\n@%s",
                               is_pinned(demand) ? nodes : demand->parked->image->node);
    }
    return key;
}

static uint8_t places_of(const GresRequest *want, const struct node *node)
{
    uint8_t places = 0;
    for (unsigned i = 0; i < node->config->gres_count; i++)
        if (gres_counts(want, node->config->gres[i].name, node->config->gres[i].type))
            places |= 1U << i;
    return places;
}

static bool has_wanted_gres(const struct demand *demand, const struct node *node)
{
    for (unsigned i = 0; i < demand->wants.count; i++)
        if (!places_of(demand->wants.items[i], node))
            return false;
    return true;
}

static struct node_set nodes_of_image(const struct core *core, const struct demand *demand)
{
    const JobStatus *parked = demand->parked;
    struct node_set nodes = node_set_new(core->node_count);
    for (size_t i = 0; i < parked->n_shares; i++) {
        const struct node *node =
            node_named(core, is_pinned(demand) ? parked->shares[i]->node : parked->image->node);
        if (node && node_set_has(&demand->queue->district->nodes, node->index))
            node_set_add(&nodes, node->index);
    }
    return nodes;
}

static void add_nodes(const struct core *core, struct lane *lane, const struct node_set *nodes,
                      const struct filter *filter, const struct demand *demand)
{
    autofree unsigned *kind_places = xcalloc(core->kind_count, sizeof *kind_places); /* From 1. */
    for_each_node(index, nodes)
    {
        const struct node *node = &core->nodes[index];
        if (!filter_admits(filter, demand, node))
            continue;
        if (!kind_places[node->kind]) {
            if (!has_wanted_gres(demand, node))
                continue;
            g_array_append_val(lane->kinds, (struct lane_kind){ .sample = node });
            kind_places[node->kind] = lane->kinds->len;
            if (lane->gres_places)
                lane->gres_places[node->kind] = places_of(demand->wants.items[0], node);
        }
        g_array_index(lane->kinds, struct lane_kind, kind_places[node->kind] - 1).count++;
        node_set_add(&lane->nodes, node->index);
        lane->node_count++;
    }
}

struct lane *lane_for(struct core *core, const struct submission *submission,
                      const struct demand *demand)
{
    struct queue *queue = demand->queue;
    g_autoptr(GString) key = key_of(submission, demand);
    struct lane *lane = g_tree_lookup(queue->lanes_by_key, key->str);
    if (lane)
        return lane;
    lane = xcalloc(1, sizeof *lane);
    *lane = (struct lane){
        .queue = queue,
        .key = xstrdup(key->str),
        .nodes = node_set_new(core->node_count),
        .kinds = g_array_new(false, false, sizeof(struct lane_kind)),
        .gres_places = demand->wants.count ? xcalloc(core->kind_count, 1) : NULL,
        .wants_gpus = demand->wants.count && strcmp(demand->wants.items[0]->name, GPU) == 0,
        .exclusive = demand->exclusive && !demand->parked,
    };
    struct node_set own = is_pinned(demand) || is_stranded(demand) ? nodes_of_image(core, demand)
                                                                   : (struct node_set){ 0 };
    add_nodes(core, lane, own.words ? &own : &queue->district->nodes, submission->filter, demand);
    free(own.words);
    g_tree_insert(queue->lanes_by_key, lane->key, lane);
    g_ptr_array_add(queue->lanes, lane);
    return lane;
}

void lane_free(void *argument)
{
    struct lane *lane = argument;
    line_free(lane->line);
    g_array_unref(lane->kinds);
    free(lane->gres_places);
    free(lane->nodes.words);
    free(lane->key);
    free(lane);
}

void lanes_drop_empty(struct core *core)
{
    for (unsigned q = 0; q < core->queues->len; q++) {
        struct queue *queue = core->queues->pdata[q];
        for (unsigned i = queue->lanes->len; i-- > 0;) {
            const struct lane *lane = queue->lanes->pdata[i];
            if (lane->line || !lane->key[0]) /* The plain one is soon needed again. */
                continue;
            g_tree_remove(queue->lanes_by_key, lane->key);
            g_ptr_array_remove_index_fast(queue->lanes, i);
        }
    }
}
