#include "scheduler/core/submission.h"

#include <inttypes.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/message.h"
#include "partitions/constraint.h"
#include "scheduler/core/fair_share.h"
#include "scheduler/core/job.h"
#include "scheduler/core/queue.h"

/* FNV-1a. It only tells apart the names of one user's jobs. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

static void derive_from_record(struct submission *submission)
{
    const JobRequest *request = submission->record->request;
    submission->name_hash = hash_of(request->name);
    submission->nice = request->nice;
    submission->priority = request->priority;
    if (submission->array && request->array_throttle) {
        submission->array->ready = g_tree_new(job_compare);
        submission->array->in_line = g_ptr_array_new();
    }
}

struct submission *submission_new(Submission *record)
{
    struct submission *submission = xcalloc(1, sizeof *submission);
    *submission = (struct submission){ .record = record, .id = record->id, .uid = record->uid };
    if (record->request->array_tasks) {
        submission->array = xcalloc(1, sizeof *submission->array);
        submission->array->by_task = g_hash_table_new(NULL, NULL);
    }
    derive_from_record(submission);
    return submission;
}

static void drop_record(struct core *core, struct submission *submission)
{
    filter_release(core, take_pointer(&submission->filter));
    if (submission->array) {
        g_clear_pointer(&submission->array->ready, g_tree_unref);
        g_clear_pointer(&submission->array->in_line, g_ptr_array_unref);
    }
    if (submission->queues != &submission->only_queue)
        free(submission->queues);
    submission->queues = NULL;
    submission->queue_count = 0;
    message_free(take_pointer(&submission->record));
}

void submission_settle_in(struct core *core, struct submission *submission)
{
    struct error err;
    if (submission_resolve_nodes(core, submission, &err) == 0)
        submission_resolve_queues(core, submission);
    submission_join(core, submission);
}

void submission_replace_record(struct core *core, struct submission *submission, Submission *record)
{
    g_hash_table_remove(core->throttled, GUINT_TO_POINTER(submission->id));
    drop_record(core, submission);
    submission->record = record;
    derive_from_record(submission);
    submission_settle_in(core, submission);
}

void submission_free(struct core *core, struct submission *submission)
{
    drop_record(core, submission);
    if (submission->array)
        g_hash_table_unref(submission->array->by_task);
    free(submission->array);
    free(submission);
}

const struct qos *submission_qos(const struct core *core, const struct submission *submission)
{
    const char *name = submission->record->qos;
    return name ? site_find_qos(core->site, name) : core->site->qoses;
}

struct queue *submission_queue_in(struct core *core, const struct submission *submission,
                                  const char *name)
{
    const struct partition *partition = site_find_partition(core->site, name);
    return partition
               ? queue_for(core, partition, submission_qos(core, submission) ?: core->site->qoses)
               : NULL;
}

void submission_resolve_queues(struct core *core, struct submission *submission)
{
    const Submission *record = submission->record;
    submission->queues = record->n_partitions > 1
                             ? xcalloc(record->n_partitions, sizeof(struct queue *))
                             : &submission->only_queue;
    for (size_t i = 0; i < record->n_partitions && submission_qos(core, submission); i++) {
        struct queue *queue = submission_queue_in(core, submission, record->partitions[i]);
        if (queue)
            submission->queues[submission->queue_count++] = queue;
    }
}

void submission_join(struct core *core, struct submission *submission)
{
    const Submission *record = submission->record;
    const struct account *account =
        record->account ? site_find_account(core->site, record->account) : NULL;
    submission->association = association_for(core, account ?: core->site->accounts, record->user);
    g_hash_table_insert(core->submissions, GUINT_TO_POINTER(submission->id), submission);
}

static int mark_nodes(const struct core *core, const char *text, hwloc_bitmap_t nodes,
                      struct error *err)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    if (hostlist_expand(text, &list, err) < 0)
        return -err->code;
    for (size_t i = 0; i < list.count; i++) {
        const struct site_node *node = site_find_node(core->site, list.names[i]);
        if (!node)
            return error_set(err, ENOENT, "there is no node \"%s\"; sinfo lists the nodes",
                             list.names[i]);
        hwloc_bitmap_set(nodes, node->index);
    }
    return 0;
}

static int mark_mismatches(const struct core *core, const char *constraint, hwloc_bitmap_t nodes,
                           struct error *err)
{
    autofree bool *matches = xcalloc(core->site->node_count, sizeof *matches);
    if (constraint_match(core->site, constraint, matches, err) < 0)
        return -err->code;
    for (unsigned i = 0; i < core->site->node_count; i++)
        if (!matches[i])
            hwloc_bitmap_set(nodes, i);
    return 0;
}

static bool wants_equipment(const JobRequest *request)
{
    return request->min_sockets || request->min_cores_per_socket ||
           request->min_threads_per_core > 1 || request->min_tmp_disk_mib;
}

/* What the node lacks and which option wants it, or NULL. */
static const char *find_shortfall(const JobRequest *request, const struct site_node *node)
{
    if (node->sockets < request->min_sockets)
        return "sockets that --sockets-per-node or -B";
    if (node->cores_per_socket < request->min_cores_per_socket)
        return "cores on a socket that --cores-per-socket or -B";
    if (node->threads_per_core < request->min_threads_per_core)
        return "threads on a core that --threads-per-core or -B";
    return node->tmp_disk_mib < request->min_tmp_disk_mib ? "TmpDisk that --tmp" : NULL;
}

static int mark_ill_equipped(const struct site *site, const JobRequest *request,
                             hwloc_bitmap_t nodes, struct error *err)
{
    unsigned count = 0;
    for (unsigned i = 0; i < site->node_count; i++) {
        if (find_shortfall(request, &site->nodes[i])) {
            hwloc_bitmap_set(nodes, i);
            count++;
        }
    }
    if (count == 0 || count < site->node_count)
        return 0;
    return error_set(err, ENOSPC, "no node will do: %s, for one, lacks the %s asks for",
                     site->nodes[0].name, find_shortfall(request, &site->nodes[0]));
}

static int fill_filter(const struct core *core, const JobRequest *request, struct filter *filter,
                       struct error *err)
{
    if (request->required_nodes) {
        filter->required = hwloc_bitmap_alloc();
        if (mark_nodes(core, request->required_nodes, filter->required, err) < 0)
            return error_prefix(err, "--nodelist");
    }
    if (!request->excluded_nodes && !request->constraint && !wants_equipment(request))
        return 0;

    cleanup_with(cleanup_bitmap) hwloc_bitmap_t barred = hwloc_bitmap_alloc();
    if (request->excluded_nodes && mark_nodes(core, request->excluded_nodes, barred, err) < 0)
        return error_prefix(err, "--exclude");
    if (request->constraint && mark_mismatches(core, request->constraint, barred, err) < 0)
        return error_prefix(err, "--constraint");
    if (mark_ill_equipped(core->site, request, barred, err) < 0)
        return -err->code;
    filter->eligible = hwloc_bitmap_alloc();
    hwloc_bitmap_not(filter->eligible, barred);
    return 0;
}

void filter_release(struct core *core, struct filter *filter)
{
    if (!filter || --filter->uses)
        return;
    g_tree_remove(core->filters, filter->key);
    hwloc_bitmap_free(filter->eligible);
    hwloc_bitmap_free(filter->required);
    free(filter->key);
    free(filter);
}

int submission_resolve_nodes(struct core *core, struct submission *submission, struct error *err)
{
    const JobRequest *request = submission->record->request;
    const char *texts[] = { request->required_nodes, request->excluded_nodes, request->constraint };
    if (!texts[0] && !texts[1] && !texts[2] && !wants_equipment(request))
        return 0;
    g_autoptr(GString) key = g_string_new("");
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        g_string_append_printf(key, "%zu:%s", texts[i] ? strlen(texts[i]) + 1 : 0, texts[i] ?: "");
    g_string_append_printf(key, ":%u:%u:%u:%" PRIu64, request->min_sockets,
                           request->min_cores_per_socket, request->min_threads_per_core,
                           request->min_tmp_disk_mib);
    submission->filter = g_tree_lookup(core->filters, key->str);
    if (submission->filter) {
        submission->filter->uses++;
        return 0;
    }
    struct filter *filter = xcalloc(1, sizeof *filter);
    *filter = (struct filter){ .key = xstrdup(key->str), .uses = 1 };
    if (fill_filter(core, request, filter, err) < 0) {
        filter_release(core, filter);
        return -err->code;
    }
    g_tree_insert(core->filters, filter->key, filter);
    submission->filter = filter;
    return 0;
}
