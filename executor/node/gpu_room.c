#include "executor/node/gpu_room.h"

#include <fcntl.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/message.h"
#include "common/units.h"
#include "executor/cgroup_files.h"
#include "executor/node/attempt_private.h"
#include "executor/node/attempts.h"
#include "executor/node/devices.h"

enum {
    /* For the helper, and for what the job allocates before its calls of CUDA are stopped. */
    SLACK_MIB = 256,
    SLACK_FRACTION = 16,
    RELEASE_PATIENCE_MS = 5000, /* For the driver to free its copy. */
};

/* The job may need its whole limit besides, so it gets that much if there is room. */
static int make_room(struct attempt *attempt, const GpuNeeds *needs, struct error *err)
{
    uint64_t free_mib = cgroup_counter("/proc/meminfo", "MemAvailable:") >> 10;
    uint64_t room_mib = attempts_memory_beside(attempt->node->attempts, attempt);
    uint64_t own_mib = needs->peak_mib - needs->memory_mib;
    uint64_t left_mib = MIN(free_mib, room_mib - MIN(own_mib, room_mib));
    if (needs->memory_mib > left_mib)
        return error_set(err, ENOMEM, "its GPU memory needs %s of the node's, where %s is free",
                         format_size(needs->memory_mib).text, format_size(left_mib).text);
    attempt->gpu_mib = MIN(needs->memory_mib, room_mib - MIN(attempt->memory_mib, room_mib));
    return 0;
}

/* The rest must stay as it is, since the attempt may have given up its CPUs. */
static int update_record(const struct attempt *attempt, struct error *err)
{
    autofree char *path = attempt_path(attempt, ATTEMPT_RECORD_FILE);
    automessage AttemptRecord *old = message_load(AT_FDCWD, path, &attempt_record__descriptor, err);
    if (!old)
        return -err->code;
    AttemptRecord record = *old;
    record.gpu_needs = attempt->gpu_needs;
    MESSAGE_SET(&record, gpu_mib, attempt->gpu_mib);
    return message_save(AT_FDCWD, path, &record, err);
}

int gpu_room_make_for_dump(struct attempt *attempt, struct error *err)
{
    const struct node *node = attempt->node;
    if (attempt->gpu_needs)
        return 0;
    uint64_t used_mib = 0;
    if (devices_gauge(node->devices, attempt->devices, &used_mib, err) < 0)
        return -err->code;
    if (!cgroups_can_fence(node->cgroups))
        return error_set(err, ENOTSUP,
                         "node %s cannot fence GPUs, so the job knows its own by their indexes",
                         node->name);
    g_auto(GStrv) makes = devices_list_makes(node->devices, attempt->devices);
    GpuNeeds needs = GPU_NEEDS__INIT;
    needs.makes = makes;
    needs.n_makes = g_strv_length(makes);
    needs.memory_mib = used_mib + used_mib / SLACK_FRACTION + SLACK_MIB;
    needs.peak_mib = attempt_memory_held(attempt) + needs.memory_mib;
    if (make_room(attempt, &needs, err) < 0)
        return -err->code;
    attempt->gpu_needs = message_copy(&needs);
    if (update_record(attempt, err) == 0 &&
        cgroups_raise_memory(node->cgroups, &attempt->id, attempt_memory_limit(attempt), err) == 0)
        return 0;
    message_free(take_pointer(&attempt->gpu_needs));
    return -err->code;
}

void gpu_room_expect(struct attempt *attempt, const GpuNeeds *needs)
{
    attempt->gpu_needs = message_copy(needs);
    attempt->gpu_mib = needs->peak_mib - MIN(attempt->memory_mib, needs->peak_mib);
}

int gpu_room_make_for_restore(struct attempt *attempt, struct error *err)
{
    const GpuNeeds *needs = attempt->gpu_needs;
    return needs ? make_room(attempt, needs, err) : 0;
}

/* The kernel kills a job whose limit is lowered beneath what it holds, except on cgroup v1. */
static bool lower_limit(struct attempt *attempt)
{
    const struct cgroups *cgroups = attempt->node->cgroups;
    bool is_over = cgroups_job_memory(cgroups, &attempt->id) > attempt->memory_mib;
    if (is_over && steady_clock_ms() < attempt->gpu_room_due)
        return false;
    struct error ignored; /* It is tried again. */
    if (cgroups_lower_memory(cgroups, &attempt->id, attempt->memory_mib, &ignored) == 0)
        return true;
    Order order = ORDER__INIT;
    order.id = &attempt->id;
    order.kind = ORDER__KIND__OUT_OF_MEMORY;
    if (is_over)
        attempt_tell_keeper(attempt, &order);
    return false;
}

void gpu_room_review(struct attempt *attempt)
{
    if (!attempt->has_started || attempt->saving_since || attempt->keeper_is_saving ||
        !(attempt->gpu_needs || attempt->gpu_mib))
        return;
    if (attempt->gpu_needs)
        attempt->gpu_room_due = steady_clock_ms() + RELEASE_PATIENCE_MS;
    message_free(take_pointer(&attempt->gpu_needs));
    if (lower_limit(attempt))
        attempt->gpu_mib = 0;
    struct error err;
    if (update_record(attempt, &err) < 0)
        log_line("job %u: %s", attempt->id.job, err.message);
}
