/* The core's life, and the simpler questions that it answers. */
#include <inttypes.h>
#include <string.h>

#include "common/message.h"
#include "scheduler/core/alarms.h"
#include "scheduler/core/booking.h"
#include "scheduler/core/dispatch.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/job.h"
#include "scheduler/core/namesakes.h"
#include "scheduler/core/queue.h"
#include "scheduler/core/quota.h"
#include "scheduler/core/submission.h"

static int compare_numbers(const void *a, const void *b, void *unused)
{
    return COMPARE(a, b);
}

static struct room size_of(const struct site_node *config)
{
    struct room size = { .cpus = config->cpus, .memory_mib = (int64_t)config->memory_mib };
    for (unsigned i = 0; i < config->gres_count; i++)
        size.gres[i] = (int32_t)config->gres[i].count;
    return size;
}

static char *hardware_of(const struct site_node *config)
{
    GString *text = g_string_new("");
    g_string_printf(text, "%u %u %" PRIu64, config->cpus, config->cpus_per_core,
                    config->memory_mib);
    for (const struct site_gres *gres = config->gres; gres < config->gres + config->gres_count;
         gres++)
        g_string_append_printf(text, " %s:%s:%" PRIu64, gres->name, gres->type ?: "", gres->count);
    return g_string_free(text, false);
}

static void classify_nodes(struct core *core)
{
    const struct node *end = core->nodes + core->site->node_count;
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GTree) weights = g_tree_new_with_data(compare_numbers, NULL);
    for (struct node *node = core->nodes; node < end; node++) {
        char *hardware = hardware_of(node->config);
        const struct node *twin = g_hash_table_lookup(kinds, hardware);
        node->kind = twin ? twin->kind : core->kind_count++;
        g_hash_table_insert(kinds, hardware, node);
        g_tree_insert(weights, GUINT_TO_POINTER(node->config->weight), node);
    }
    unsigned rank = 0;
    for (GTreeNode *entry = g_tree_node_first(weights); entry; entry = g_tree_node_next(entry))
        ((struct node *)g_tree_node_value(entry))->weight_rank = rank++;
    for (struct node *node = core->nodes; node < end; node++)
        node->weight_rank =
            ((struct node *)g_tree_lookup(weights, GUINT_TO_POINTER(node->config->weight)))
                ->weight_rank;
}

static void make_nodes(struct core *core)
{
    const struct site *site = core->site;
    core->nodes = xcalloc(core->node_count, sizeof *core->nodes);
    core->first_ends = xcalloc(node_words(core->node_count) * NODES_PER_WORD, sizeof(int64_t));
    for (unsigned i = 0; i < core->node_count; i++) {
        const struct site_node *config = i < site->node_count ? &site->nodes[i] : NULL;
        struct room size = i < site->node_count ? size_of(&site->nodes[i])
                                                : quota_size(&site->qoses[i - site->node_count]);
        core->nodes[i] = (struct node){
            .size = size,
            .free = size,
            .index = i,
            .config = config,
            .up = !config,
            .tenants = g_array_new(false, false, sizeof(struct tenant)),
            .claims = g_array_new(false, false, sizeof(struct claim)),
            .districts = g_ptr_array_new(),
            .queues = g_ptr_array_new(),
            .attempts = g_hash_table_new(NULL, NULL),
            .images = g_hash_table_new(NULL, NULL),
        };
        core->first_ends[i] = NEVER;
        core->all_cpus += config ? config->cpus : 0;
    }
    classify_nodes(core);
}

struct core *core_new(const struct site *site, uint32_t last_id)
{
    struct core *core = xcalloc(1, sizeof *core);
    *core = (struct core){
        .site = site,
        .last_id = last_id,
        .actions = g_array_new(false, false, sizeof(struct action)),
        .node_count = site->node_count + site->qos_count,
        .nodes_down = site->node_count,
        .next_retry = NEVER,
        .touched = g_ptr_array_new(),
        .views = g_ptr_array_new_with_free_func(view_free),
        .queues = g_ptr_array_new(),
        .awake = g_ptr_array_new(),
        .generation = 1,
        .planner = planner_new(site->node_count),
        .fair_share = fair_share_new(site),
        .jobs = g_tree_new_full(compare_numbers, NULL, NULL, job_free),
        .submissions = g_hash_table_new(NULL, NULL),
        .filters = g_tree_new((GCompareFunc)strcmp),
        .namesakes = namesakes_new(),
        .dependents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .alarms = g_tree_new(alarms_compare),
        .frozen = g_tree_new(job_compare),
        .drowsy = g_queue_new(),
        .doomed = g_array_new(false, false, sizeof(uint32_t)),
        .respelled = g_hash_table_new(NULL, NULL),
        .throttled = g_hash_table_new(NULL, NULL),
    };
    for (unsigned i = 0; i < site->partition_count; i++)
        core->top_partition_factor =
            MAX(core->top_partition_factor, site->partitions[i].priority_factor);
    for (unsigned i = 0; i < site->qos_count; i++)
        core->top_qos_priority = MAX(core->top_qos_priority, site->qoses[i].priority);
    make_nodes(core);
    districts_make(core);
    core->free = view_for(core, NULL, VIEW_REACH);
    core->usable = view_for(core, NULL, VIEW_PROSPECT);
    return core;
}

static void node_clear(struct node *node)
{
    free(node->host);
    free(node->trouble);
    free(node->epoch);
    g_array_unref(node->tenants);
    g_array_unref(node->claims);
    g_ptr_array_unref(node->districts);
    g_ptr_array_unref(node->queues);
    g_hash_table_unref(node->attempts);
    g_hash_table_unref(node->images);
    message_free(node->drain);
    message_free(node->gpu_makes);
}

static void free_submission(void *id, void *submission, void *core)
{
    submission_free(core, submission);
}

void core_free(struct core *core)
{
    districts_free(core);
    for (unsigned i = 0; i < core->node_count; i++)
        node_clear(&core->nodes[i]);
    g_tree_unref(core->jobs);
    g_hash_table_foreach(core->submissions, free_submission, core);
    g_hash_table_unref(core->submissions);
    g_tree_unref(core->filters);
    g_hash_table_unref(core->namesakes);
    g_hash_table_unref(core->dependents);
    g_tree_unref(core->alarms);
    g_tree_unref(core->frozen);
    g_queue_clear(&core->ended);
    g_queue_free(core->drowsy);
    g_array_unref(core->doomed);
    g_hash_table_unref(core->respelled);
    g_hash_table_unref(core->throttled);
    fair_share_free(core->fair_share);
    planner_free(core->planner);
    g_ptr_array_unref(core->awake);
    g_ptr_array_unref(core->queues);
    g_ptr_array_unref(core->views);
    g_ptr_array_unref(core->touched);
    g_array_unref(core->actions);
    free(core->first_ends);
    free(core->nodes);
    free(core);
}

GArray *core_take_actions(struct core *core)
{
    dispatch(core);
    fair_share_record(core);
    core_rest(core);
    GArray *actions = core->actions;
    core->actions = g_array_new(false, false, sizeof(struct action));
    return actions;
}

uint32_t core_next_job(const struct core *core, uint32_t after)
{
    GTreeNode *next = g_tree_upper_bound(core->jobs, GUINT_TO_POINTER(after));
    return next ? GPOINTER_TO_UINT(g_tree_node_key(next)) : 0;
}

size_t core_next_jobs(const struct core *core, uint32_t after, struct job_entry *entries,
                      size_t most)
{
    size_t count = 0;
    for (GTreeNode *next = g_tree_upper_bound(core->jobs, GUINT_TO_POINTER(after));
         next && count < most; next = g_tree_node_next(next)) {
        const struct job *job = g_tree_node_value(next);
        entries[count++] =
            (struct job_entry){ job->id, job->submission->uid,
                                job->status && job_state_is_final(job->status->state), job };
    }
    return count;
}

void core_jobs_named(const struct core *core, uint32_t id, GArray *ids)
{
    const struct submission *submission =
        g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
    if (!submission && job_find(core, id))
        g_array_append_val(ids, id);
    for (const GList *item = submission ? submission->jobs.head : NULL; item; item = item->next)
        g_array_append_val(ids, ((struct job *)item->data)->id);
}

const Submission *core_find_submission(const struct core *core, uint32_t id)
{
    const struct submission *submission =
        g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
    if (submission)
        id = ((const struct job *)submission->jobs.head->data)->id;
    const struct job *job = job_find(core, id);
    return job ? job->submission->record : NULL;
}

bool core_submission_is_active(const struct core *core, uint32_t id)
{
    const struct submission *submission =
        g_hash_table_lookup(core->submissions, GUINT_TO_POINTER(id));
    return submission && submission->unfinished > 0;
}

void core_describe_node(const struct core *core, unsigned node, NodeInfo *out)
{
    const struct node *state = &core->nodes[node];
    struct room used = room_subtract(node_size(state), state->free);
    out->up = state->up;
    out->host = state->host;
    out->trouble = state->trouble;
    out->drain = state->drain;
    MESSAGE_SET(out, images, g_hash_table_size(state->images));
    out->allocated_cpus = (uint32_t)used.cpus;
    out->allocated_memory_mib = (uint64_t)used.memory_mib;
}

uint64_t core_allocated_gres(const struct core *core, unsigned node, unsigned index)
{
    const struct node *state = &core->nodes[node];
    return (uint64_t)(node_size(state).gres[index] - state->free.gres[index]);
}
