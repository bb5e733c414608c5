/* From a Launch to a keeper that has its job. */
#include <fcntl.h>

#include "common/file.h"
#include "common/message.h"
#include "executor/node/attempt_private.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"
#include "executor/node/gpu_room.h"
#include "executor/node/lodging.h"
#include "executor/node/standby.h"
#include "executor/node/transfer.h"

enum {
    RESTORE_HEADROOM_MIB = 128, /* CRIU works inside the job's cgroup. */
};

static const Share *share_of(const Launch *launch)
{
    return launch->allocation->job->status->shares[launch->share];
}

static AttemptId image_source(const Launch *launch)
{
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = launch->allocation->job->status->id;
    id.attempt = launch->allocation->job->status->image->attempt;
    return id;
}

static char *image_path(const struct attempt *attempt)
{
    if (!attempt->resumes)
        return NULL;
    if (attempt->launch->image_address)
        return attempt_path(attempt, ATTEMPT_FETCHED);
    AttemptId source = image_source(attempt->launch);
    return spool_attempt_path(&attempt->node->spool, &source, ATTEMPT_IMAGE);
}

/* The keeper is waiting for it, so this does not block for long. */
static void send_assignment(const struct attempt *attempt, int socket_fd)
{
    const struct node *node = attempt->node;
    autofree char *image = image_path(attempt);
    automessage CgroupPaths *dump_cgroup = cgroups_dump_paths(node->cgroups);
    Launch *launch = attempt->launch;
    Assignment assignment = ASSIGNMENT__INIT;
    assignment.lodging = lodging_pack(node, launch, attempt->cpus, attempt->devices);
    autofree uint8_t *lodging = assignment.lodging.data;
    assignment.launch = launch;
    assignment.node = (char *)node->name;
    MESSAGE_SET(&assignment, names_host, node->neighbour >= 0);
    assignment.spool = node->spool.path;
    assignment.job_mount = (char *)node->job_mount;
    assignment.image = image;
    MESSAGE_SET(&assignment, ceiling_mib, attempt->ceiling_mib);
    assignment.dump_cgroup = dump_cgroup;
    ToKeeper message = TO_KEEPER__INIT;
    message.kind_case = TO_KEEPER__KIND_ASSIGNMENT;
    message.assignment = &assignment;
    message_send(socket_fd, &message);
}

/* Makes cgroups that hold it to what it has. */
static int confine(struct attempt *attempt, struct error *err)
{
    const struct node *node = attempt->node;
    const AttemptId *id = &attempt->id;
    unsigned count = share_of(attempt->launch)->cpus;
    autofree char *cpu_list = cpus_format(attempt->cpus);
    uint64_t memory_mib =
        attempt_memory_limit(attempt) + (attempt->resumes ? RESTORE_HEADROOM_MIB : 0);
    const JobContext *context = attempt->launch->context;
    if (cgroups_add_job(node->cgroups, id, cpu_list, memory_mib, err) < 0 ||
        cgroups_limit_tasks(node->cgroups, id, context, count, node->cpu_count, err) < 0)
        return -err->code;
    g_autoptr(GArray) forbidden = devices_forbidden(node->devices, attempt->devices);
    return cgroups_fence_job(node->cgroups, id, forbidden, err);
}

static void send_confinement(const struct attempt *attempt, int socket_fd)
{
    automessage CgroupPaths *job_cgroup = cgroups_job_paths(attempt->node->cgroups, &attempt->id);
    Confinement confinement = CONFINEMENT__INIT;
    confinement.job_cgroup = job_cgroup;
    ToKeeper message = TO_KEEPER__INIT;
    message.kind_case = TO_KEEPER__KIND_CONFINEMENT;
    message.confinement = &confinement;
    message_send(socket_fd, &message);
}

/* A keeper does nothing for a job until it is assigned. By then the record is there, so a folder
 * without one means that the job never ran. */
static int start(struct attempt *attempt, struct error *err)
{
    const Launch *launch = attempt->launch;
    if (gpu_room_make_for_restore(attempt, err) < 0 ||
        devices_take(attempt->node->devices, share_of(launch), &attempt->devices, err) < 0)
        return -err->code;
    autofree char *folder = attempt_path(attempt, NULL);
    struct keeper_process process;
    if (standby_take(attempt->node->standby, folder, &process, err) < 0)
        return -err->code;
    attempt->keeper_pid = process.pid;
    hwloc_bitmap_t near = devices_near_cpus(attempt->node->devices, attempt->devices);
    attempt->cpus = cpus_take_near(attempt->node->cpus, share_of(launch)->cpus, near);
    hwloc_bitmap_free(near);
    int result = attempt_save_record(attempt, err);
    if (result == 0) {
        send_assignment(attempt, process.socket_fd);
        result = confine(attempt, err);
    }
    if (result < 0) {
        keeper_dismiss(process);
        return result;
    }
    send_confinement(attempt, process.socket_fd);
    message_free(take_pointer(&attempt->launch));
    attempt_watch_keeper(attempt, process);
    return 0;
}

bool attempt_awaits_devices(const struct attempt *attempt)
{
    return devices_are_busy(attempt->node->devices, share_of(attempt->launch));
}

void attempt_start(struct attempt *attempt)
{
    struct error err;
    if (start(attempt, &err) < 0)
        attempt_end_as_fault(attempt, err.message);
}

static void on_fetched(void *argument, const struct error *failure)
{
    struct attempt *attempt = argument;
    attempt->fetch_is_running = false;
    if (attempt->is_forgotten) {
        attempt_delete(attempt);
    } else if (attempt->stage == FETCHING && !failure) {
        attempt->stage = WAITING;
        event_active(attempt->node->start_waiting, EV_TIMEOUT, 0);
    } else if (attempt->stage == FETCHING) {
        autofree char *note =
            xasprintf("its checkpoint could not be fetched from node %s: %s",
                      attempt->launch->allocation->job->status->image->node, failure->message);
        attempt_end_as(attempt,
                       failure->code == EBADMSG ? ATTEMPT_END__OUTCOME__RESTORE_FAILED
                                                : ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE,
                       note);
    }
}

static void fetch_image(struct attempt *attempt)
{
    struct error err;
    autofree char *folder = attempt_path(attempt, NULL);
    autoclose int folder_fd = folder_make(AT_FDCWD, folder, 0700, &err);
    if (folder_fd < 0) {
        on_fetched(attempt, &err);
        return;
    }
    autofree char *fetched = image_path(attempt);
    AttemptId source = image_source(attempt->launch);
    attempt->fetch_is_running = true;
    transfers_fetch(attempt->node->transfers, attempt->launch->image_address, &source, fetched,
                    on_fetched, attempt);
}

struct attempt *attempt_from_launch(struct node *node, Launch *launch)
{
    const JobStatus *status = launch->allocation->job->status;
    struct attempt *attempt = attempt_new(node, status->id, status->attempt);
    attempt->launch = launch;
    attempt->is_patient = launch->is_patient;
    attempt->memory_mib = share_of(launch)->memory_mib;
    attempt->resumes = status->image && (launch->share == 0 || status->image->is_anchored);
    if (attempt->resumes && launch->share == 0 && status->image->gpu_needs)
        gpu_room_expect(attempt, status->image->gpu_needs);
    attempt->stage = launch->image_address ? FETCHING : WAITING;
    if (launch->image_address)
        fetch_image(attempt);
    return attempt;
}
