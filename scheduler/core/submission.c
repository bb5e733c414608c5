#include "scheduler/core/submission.h"

#include "common/hostlist.h"
#include "common/message.h"
#include "partitions/constraint.h"

struct submission *submission_new(Submission *record)
{
    struct submission *submission = xcalloc(1, sizeof *submission);
    submission->record = record;
    return submission;
}

void submission_free(void *argument)
{
    struct submission *submission = argument;
    hwloc_bitmap_free(submission->eligible);
    hwloc_bitmap_free(submission->required);
    g_clear_pointer(&submission->by_task, g_hash_table_unref);
    free(submission->queues);
    message_free(submission->record);
    free(submission);
}

struct queue *queue_named(const struct core *core, const char *name)
{
    const struct partition *partition = site_find_partition(core->site, name);
    return partition ? &core->queues[partition->index] : NULL;
}

void submission_resolve_queues(const struct core *core, struct submission *submission)
{
    const Submission *record = submission->record;
    submission->queues = xcalloc(record->n_partitions, sizeof(struct queue *));
    for (size_t i = 0; i < record->n_partitions; i++) {
        struct queue *queue = queue_named(core, record->partitions[i]);
        if (queue)
            submission->queues[submission->queue_count++] = queue;
    }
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

int submission_resolve_nodes(const struct core *core, struct submission *submission,
                             struct error *err)
{
    const JobRequest *request = submission->record->request;
    if (request->required_nodes) {
        submission->required = hwloc_bitmap_alloc();
        if (mark_nodes(core, request->required_nodes, submission->required, err) < 0)
            return error_prefix(err, "--nodelist");
    }
    if (!request->excluded_nodes && !request->constraint)
        return 0;

    cleanup_with(cleanup_bitmap) hwloc_bitmap_t barred = hwloc_bitmap_alloc();
    if (request->excluded_nodes && mark_nodes(core, request->excluded_nodes, barred, err) < 0)
        return error_prefix(err, "--exclude");
    if (request->constraint && mark_mismatches(core, request->constraint, barred, err) < 0)
        return error_prefix(err, "--constraint");
    submission->eligible = hwloc_bitmap_alloc();
    hwloc_bitmap_not(submission->eligible, barred);
    return 0;
}
