#include "scheduler/core/dormancy.h"

#include "common/message.h"
#include "scheduler/core/describe.h"

/* Enough for those that start at once, and those that searches keep coming back to. */
enum {
    JOBS_KEPT_AWAKE = 512
};

static bool may_fall_dormant(const struct job *job)
{
    return job->status && job->status->state == JOB_STATE__PENDING && job->status->attempt == 0 &&
           !job->submission->array;
}

void job_note_drowsy(const struct core *core, struct job *job)
{
    if (may_fall_dormant(job))
        g_queue_push_tail(core->drowsy, GUINT_TO_POINTER(job->id));
}

void job_rouse(const struct core *core, struct job *job)
{
    if (job->status)
        return;
    JobInfo *info = message_unpack(&job_info__descriptor, job->packed->data, job->packed->size);
    job->submission->record = take_pointer(&info->submission);
    job->status = take_pointer(&info->status);
    message_free(info);
    if (!job->packed->has_totals)
        free(take_pointer(&job->packed));
    job_note_drowsy(core, job);
}

static void pack(struct job *job, const ProtobufCMessage *message, bool has_totals)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    job->packed = xreallocarray(NULL, 1, sizeof *job->packed + size);
    job->packed->size = (uint32_t)protobuf_c_message_pack(message, job->packed->data);
    job->packed->has_totals = has_totals;
}

static void lull(const struct core *core, struct job *job)
{
    if (!job->packed) {
        JobInfo info = describe_request(core, job);
        pack(job, &info.base, true);
    }
    message_free(take_pointer(&job->submission->record));
    message_free(take_pointer(&job->status));
}

void core_rest(const struct core *core)
{
    while (core->drowsy->length > JOBS_KEPT_AWAKE) {
        struct job *job = g_tree_lookup(core->jobs, g_queue_pop_head(core->drowsy));
        if (job && may_fall_dormant(job))
            lull(core, job);
    }
}

void job_lull_as_stored(const struct core *core, struct job *job, const StoredJob *stored)
{
    if (!may_fall_dormant(job))
        return;
    pack(job, &stored->base, false);
    lull(core, job);
    if (g_queue_peek_tail(core->drowsy) == GUINT_TO_POINTER(job->id))
        g_queue_pop_tail(core->drowsy);
}
