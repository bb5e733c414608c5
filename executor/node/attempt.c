#include "executor/node/attempt.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "checkpoint/image.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/link.h"
#include "common/log.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"
#include "executor/node/keepers.h"
#include "executor/node/lodging.h"
#include "executor/node/transfer.h"
#include "executor/node/uplink.h"

enum {
    /* Frozen guests wait this long for their dumps, so that the owner starts on a quiet node. */
    OWNER_HEAD_START_MS = 20,
    RESTORE_HEADROOM_MIB = 128, /* CRIU works inside the job's cgroup. */
    REMOVAL_RETRY_MS = 20,
    MEMORY_SAMPLE_S = 1,
    KILL_PATIENCE_MS = 30 * 1000,
};

static const Share *share_of(const Launch *launch)
{
    return launch->allocation->job->status->shares[launch->share];
}

static char *path_in(const struct attempt *attempt, const char *entry)
{
    return spool_attempt_path(&attempt->node->spool, &attempt->id, entry);
}

static void discard(const struct attempt *attempt, const char *entry)
{
    autofree char *path = path_in(attempt, entry);
    spool_discard(&attempt->node->spool, path);
}

void attempt_delete(struct attempt *attempt)
{
    attempt->is_forgotten = true;
    if (attempt->fetch_is_running)
        return;
    discard(attempt, NULL);
    event_free(attempt->timer);
    event_free(attempt->memory_timer);
    message_free(attempt->end);
    free(attempt);
}

static void wake_after(struct attempt *attempt, int64_t ms)
{
    struct timeval delay = timeval_from_ms(ms);
    evtimer_add(attempt->timer, &delay);
}

static void give_up_cpus(struct attempt *attempt)
{
    g_autoptr(GArray) cpus = take_pointer(&attempt->cpus);
    if (cpus)
        cpus_release(attempt->node->cpus, cpus);
}

/* Its end is reported only when its last process is gone, and so can run nowhere twice. */
static void clear_up(struct attempt *attempt)
{
    struct node *node = attempt->node;
    if (!cgroups_remove_job(node->cgroups, &attempt->id)) {
        wake_after(attempt, REMOVAL_RETRY_MS);
        return;
    }
    attempt->stage = ENDED;
    give_up_cpus(attempt);
    devices_release(node->devices, attempt->devices);
    g_strfreev(take_pointer(&attempt->devices));
    uplink_report_ended(node->uplink, attempt->end);
    if (attempt->end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
        discard(attempt, ATTEMPT_FILES);
    event_active(node->start_waiting, EV_TIMEOUT, 0);
}

static void mark_memory(struct attempt *attempt)
{
    cgroups_mark_memory(attempt->node->cgroups, &attempt->id, &attempt->memory_marks);
}

static void on_memory_timer(evutil_socket_t fd, short events, void *attempt)
{
    mark_memory(attempt);
}

/* A restore may use more than the job's limit, which is none of the job's doing. */
static void record_usage(struct attempt *attempt, AttemptEnd *end)
{
    event_del(attempt->memory_timer);
    mark_memory(attempt);
    cgroups_read_usage(attempt->node->cgroups, end);
    uint64_t peak = end->outcome == ATTEMPT_END__OUTCOME__OUT_OF_MEMORY
                        ? end->peak_memory_bytes
                        : memory_marks_peak(&attempt->memory_marks, end->peak_memory_bytes);
    if (peak)
        MESSAGE_SET(end, peak_memory_bytes, MIN(peak, (attempt->memory_mib << 20) ?: peak));
    else
        end->has_peak_memory_bytes = false;
}

/* Takes the message. */
static void conclude(struct attempt *attempt, AttemptEnd *end)
{
    attempt->stage = CLEARING;
    attempt->end = end;
    event_del(attempt->timer);
    message_free(take_pointer(&attempt->launch));
    message_free(take_pointer(&attempt->delayed_order));
    record_usage(attempt, end);
    clear_up(attempt);
}

static void tell_keeper(const struct attempt *attempt, const Order *order)
{
    ToKeeper message = TO_KEEPER__INIT;
    message.kind_case = TO_KEEPER__KIND_ORDER;
    message.order = (Order *)order;
    if (attempt->keeper)
        link_send(attempt->keeper, &message);
}

static void on_timer(evutil_socket_t fd, short events, void *argument)
{
    struct attempt *attempt = argument;
    automessage Order *order = take_pointer(&attempt->delayed_order);
    if (order)
        tell_keeper(attempt, order);
    else
        clear_up(attempt);
}

static struct attempt *attempt_new(struct node *node, uint32_t job, uint32_t number)
{
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    *attempt = (struct attempt){ .id = ATTEMPT_ID__INIT, .node = node };
    attempt->id.job = job;
    attempt->id.attempt = number;
    attempt->timer = evtimer_new(node->loop, on_timer, attempt);
    attempt->memory_timer = event_new(node->loop, -1, EV_PERSIST, on_memory_timer, attempt);
    return attempt;
}

static AttemptEnd *end_as(struct attempt *attempt, AttemptEnd__Outcome outcome, const char *note)
{
    if (note)
        log_line("job %u: %s", attempt->id.job, note);
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &attempt->id;
    end.outcome = outcome;
    end.note = (char *)note;
    return message_copy(&end);
}

static void conclude_as(struct attempt *attempt, AttemptEnd__Outcome outcome, const char *note)
{
    conclude(attempt, end_as(attempt, outcome, note));
}

/* The job is not to blame, and waits again with whatever image it had. */
static void conclude_as_fault(struct attempt *attempt, const char *cause)
{
    autofree char *note = xasprintf("node %s could not start it: %s", attempt->node->name, cause);
    AttemptEnd *end = end_as(attempt, ATTEMPT_END__OUTCOME__NEVER_RAN, note);
    MESSAGE_SET(end, node_is_at_fault, true);
    conclude(attempt, end);
}

static void describe_image(const struct attempt *attempt, AttemptEnd *end)
{
    struct error err;
    autofree char *path = path_in(attempt, ATTEMPT_IMAGE);
    autoclose int image_fd = folder_open(AT_FDCWD, path, &err);
    automessage Manifest *manifest = image_fd < 0 ? NULL : image_read_manifest(image_fd, &err);
    if (manifest) {
        MESSAGE_SET(end, image_bytes, image_size(manifest));
        MESSAGE_SET(end, image_needs_host, manifest->needs_host);
    }
}

static void conclude_from_spool(struct attempt *attempt)
{
    struct error err;
    autofree char *path = path_in(attempt, ATTEMPT_END_FILE);
    AttemptEnd *end = message_load(AT_FDCWD, path, &attempt_end__descriptor, &err);
    if (!end) {
        autofree char *note =
            xasprintf("it was lost on node %s: its keeper was killed, or the node restarted",
                      attempt->node->name);
        conclude_as(attempt, ATTEMPT_END__OUTCOME__LOST, note);
        return;
    }
    if (end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
        describe_image(attempt, end);
    autofree char *files = path_in(attempt, ATTEMPT_FILES);
    lodging_collect_steps(files, end);
    conclude(attempt, end);
}

/* A keeper makes this file before it does anything for the job. It is not synced. */
static bool was_taken_on(const struct attempt *attempt)
{
    autofree char *path = path_in(attempt, ATTEMPT_END_FILE);
    return access(path, F_OK) == 0;
}

static void on_keeper_exit(evutil_socket_t pid_fd, short events, void *argument)
{
    struct attempt *attempt = argument;
    siginfo_t ignored; /* It is not a child if an earlier executor started it. */
    waitid(P_PIDFD, (id_t)pid_fd, &ignored, WEXITED | WNOHANG);
    event_free(take_pointer(&attempt->exit_watch));
    close(pid_fd);
    link_free(take_pointer(&attempt->keeper));
    if (was_taken_on(attempt))
        conclude_from_spool(attempt);
    else
        conclude_as_fault(attempt, "its keeper gave up, and the executor's log says why");
}

static void on_keeper_message(void *owner, void *message)
{
    struct attempt *attempt = owner;
    struct node *node = attempt->node;
    message_free(message);
    attempt->has_started = true;
    if (!attempt->resumes)
        return;
    mark_memory(attempt); /* While the image is still in the page cache. */
    struct error err;
    if (cgroups_lower_memory(node->cgroups, &attempt->id, attempt->memory_mib, &err) < 0)
        log_line("job %u: %s", attempt->id.job, err.message);
    discard(attempt, ATTEMPT_FETCHED);
    uplink_report_started(node->uplink, &attempt->id);
}

static void on_keeper_closed(void *owner, const char *why)
{
    link_free(take_pointer(&((struct attempt *)owner)->keeper));
}

static void watch_keeper(struct attempt *attempt, struct keeper_process process)
{
    static const struct link_handlers handlers = { .incoming = &from_keeper__descriptor,
                                                   .received = on_keeper_message,
                                                   .closed = on_keeper_closed };
    struct event_base *loop = attempt->node->loop;
    attempt->stage = KEPT;
    attempt->keeper = link_new(loop, process.socket_fd, &handlers, attempt);
    attempt->exit_watch = event_new(loop, process.pid_fd, EV_READ, on_keeper_exit, attempt);
    event_add(attempt->exit_watch, NULL);
    event_add(attempt->memory_timer, &(struct timeval){ .tv_sec = MEMORY_SAMPLE_S });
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
        return path_in(attempt, ATTEMPT_FETCHED);
    AttemptId source = image_source(attempt->launch);
    return spool_attempt_path(&attempt->node->spool, &source, ATTEMPT_IMAGE);
}

static bool has_gpus(const JobStatus *status)
{
    for (size_t i = 0; i < status->n_shares; i++)
        for (size_t j = 0; j < status->shares[i]->n_gres; j++)
            if (strcmp(status->shares[i]->gres[j]->name, "gpu") == 0)
                return true;
    return false;
}

/* The keeper is waiting for it, so this does not block for long. */
static void send_assignment(const struct attempt *attempt, char *folder, int socket_fd)
{
    const struct node *node = attempt->node;
    autofree char *image = image_path(attempt);
    automessage CgroupPaths *job_cgroup = cgroups_job_paths(node->cgroups, &attempt->id);
    automessage CgroupPaths *dump_cgroup = cgroups_dump_paths(node->cgroups);
    Launch *launch = attempt->launch;
    Assignment assignment = ASSIGNMENT__INIT;
    assignment.lodging = lodging_pack(node, launch, attempt->cpus, attempt->devices);
    autofree uint8_t *lodging = assignment.lodging.data;
    assignment.launch = launch;
    assignment.node = (char *)node->name;
    MESSAGE_SET(&assignment, names_host, node->neighbour >= 0);
    MESSAGE_SET(&assignment, job_has_devices,
                attempt->devices || has_gpus(launch->allocation->job->status));
    assignment.spool = node->spool.path;
    assignment.folder = folder;
    assignment.job_mount = (char *)node->job_mount;
    assignment.image = image;
    assignment.job_cgroup = job_cgroup;
    assignment.dump_cgroup = dump_cgroup;
    ToKeeper message = TO_KEEPER__INIT;
    message.kind_case = TO_KEEPER__KIND_ASSIGNMENT;
    message.assignment = &assignment;
    message_send(socket_fd, &message);
}

static int save_record(struct attempt *attempt, struct error *err)
{
    AttemptRecord record = ATTEMPT_RECORD__INIT;
    record.id = &attempt->id;
    record.keeper_pid = attempt->keeper_pid;
    record.cpus = (uint32_t *)attempt->cpus->data;
    record.n_cpus = attempt->cpus->len;
    record.epoch = attempt->node->spool.epoch;
    record.memory_mib = attempt->memory_mib;
    MESSAGE_SET(&record, resumes, attempt->resumes);
    record.devices = attempt->devices;
    record.n_devices = attempt->devices ? g_strv_length(attempt->devices) : 0;
    autofree char *path = path_in(attempt, ATTEMPT_RECORD_FILE);
    return message_save(AT_FDCWD, path, &record, err);
}

/* Makes cgroups that hold it to what it has. */
static int confine(struct attempt *attempt, struct error *err)
{
    const struct node *node = attempt->node;
    const AttemptId *id = &attempt->id;
    unsigned count = share_of(attempt->launch)->cpus;
    autofree char *cpu_list = cpus_format(attempt->cpus);
    uint64_t memory_mib = attempt->memory_mib + (attempt->resumes ? RESTORE_HEADROOM_MIB : 0);
    const JobContext *context = attempt->launch->context;
    if (cgroups_add_job(node->cgroups, id, cpu_list, memory_mib, err) < 0 ||
        cgroups_limit_tasks(node->cgroups, id, context, count, node->cpu_count, err) < 0)
        return -err->code;
    g_autoptr(GArray) forbidden = devices_forbidden(node->devices, attempt->devices);
    return cgroups_fence_job(node->cgroups, id, forbidden, err);
}

/* A keeper does nothing until it is assigned. By then the record is there, so a folder without one
 * means that the job never ran. */
static int start(struct attempt *attempt, struct error *err)
{
    const Launch *launch = attempt->launch;
    if (devices_take(attempt->node->devices, share_of(launch), &attempt->devices, err) < 0)
        return -err->code;
    autofree char *folder = path_in(attempt, NULL);
    autoclose int folder_fd = folder_make(AT_FDCWD, folder, 0700, err);
    struct keeper_process process;
    if (folder_fd < 0 || keeper_start(&process, err) < 0)
        return -err->code;
    attempt->keeper_pid = process.pid;
    hwloc_bitmap_t near = devices_near_cpus(attempt->node->devices, attempt->devices);
    attempt->cpus = cpus_take_near(attempt->node->cpus, share_of(launch)->cpus, near);
    hwloc_bitmap_free(near);
    int result = save_record(attempt, err);
    if (result == 0) {
        send_assignment(attempt, folder, process.socket_fd);
        result = confine(attempt, err);
    }
    if (result < 0) {
        keeper_dismiss(process);
        return result;
    }
    ToKeeper confined = TO_KEEPER__INIT;
    confined.kind_case = TO_KEEPER__KIND_CONFINED;
    message_send(process.socket_fd, &confined);
    message_free(take_pointer(&attempt->launch));
    watch_keeper(attempt, process);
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
        conclude_as_fault(attempt, err.message);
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
        conclude_as(attempt,
                    failure->code == EBADMSG ? ATTEMPT_END__OUTCOME__RESTORE_FAILED
                                             : ATTEMPT_END__OUTCOME__IMAGE_UNREACHABLE,
                    note);
    }
}

static void fetch_image(struct attempt *attempt)
{
    struct error err;
    autofree char *folder = path_in(attempt, NULL);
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
    attempt->memory_mib = share_of(launch)->memory_mib;
    attempt->resumes = status->image && launch->share == 0;
    attempt->stage = launch->image_address ? FETCHING : WAITING;
    if (launch->image_address)
        fetch_image(attempt);
    return attempt;
}

/* It gets the CPUs that it had, as far as they are free, so that its tasks stay bound as they were.
 */
static int take_cpus_again(struct attempt *attempt, struct error *err)
{
    const struct node *node = attempt->node;
    autofree char *files = path_in(attempt, ATTEMPT_FILES);
    attempt->cpus = lodging_renew_cpus(node, files, err);
    if (!attempt->cpus)
        return -err->code;
    autofree char *cpu_list = cpus_format(attempt->cpus);
    if (cgroups_move_job(node->cgroups, &attempt->id, cpu_list, err) < 0)
        return -err->code;
    return save_record(attempt, err);
}

static void order_kept(struct attempt *attempt, const Order *order)
{
    struct error err;
    if (order->kind == ORDER__KIND__THAW && attempt->is_displaced) {
        attempt->is_displaced = false;
        if (take_cpus_again(attempt, &err) < 0)
            log_line("job %u: %s", attempt->id.job, err.message);
    }
    bool leaves = order->kind == ORDER__KIND__CHECKPOINT || order->kind == ORDER__KIND__EVICT;
    bool is_news = (leaves || order->kind == ORDER__KIND__FREEZE) && !attempt->is_displaced;
    if (is_news) {
        attempt->is_displaced = true;
        give_up_cpus(attempt);
    }
    /* Before it has started, its cgroup may hold a CRIU that the keeper is waiting for. */
    bool freezes = is_news && attempt->has_started;
    if (freezes)
        cgroups_freeze_job(attempt->node->cgroups, &attempt->id);
    if ((freezes && leaves) || (attempt->delayed_order && order->kind != ORDER__KIND__SIGNAL &&
                                order->kind != ORDER__KIND__HURRY)) {
        message_free(attempt->delayed_order);
        attempt->delayed_order = message_copy(order);
        wake_after(attempt, OWNER_HEAD_START_MS);
    } else {
        tell_keeper(attempt, order);
    }
}

void attempt_obey(struct attempt *attempt, const Order *order)
{
    if (attempt->stage == KEPT)
        order_kept(attempt, order);
    else if (attempt->stage <= WAITING && order->kind != ORDER__KIND__SIGNAL &&
             order->kind != ORDER__KIND__THAW)
        conclude_as(attempt, ATTEMPT_END__OUTCOME__NEVER_RAN, NULL);
}

/* Returns the attempt's record, or NULL if it has none. process->pid is 0 if the keeper is gone. */
static AttemptRecord *find_in_spool(const struct spool *spool, const AttemptId *id,
                                    struct keeper_process *process)
{
    struct error err;
    autofree char *folder = spool_attempt_path(spool, id, NULL);
    autoclose int folder_fd = folder_open(AT_FDCWD, folder, &err);
    AttemptRecord *record =
        message_load(folder_fd, ATTEMPT_RECORD_FILE, &attempt_record__descriptor, &err);
    if (!record || keeper_find(folder_fd, record->keeper_pid, process) < 0)
        process->pid = 0;
    return record;
}

/* Its processes may have these even when its keeper is gone. */
static void take_over_holdings(struct attempt *attempt, const AttemptRecord *record)
{
    attempt->memory_mib = record->memory_mib;
    attempt->devices = record->n_devices ? g_new0(char *, record->n_devices + 1) : NULL;
    for (size_t i = 0; i < record->n_devices; i++)
        attempt->devices[i] = g_strdup(record->devices[i]);
    devices_retake(attempt->node->devices, attempt->devices);
}

struct attempt *attempt_take_over(struct node *node, const AttemptId *id)
{
    struct keeper_process process;
    automessage AttemptRecord *record = find_in_spool(&node->spool, id, &process);
    struct attempt *attempt = attempt_new(node, id->job, id->attempt);
    autofree char *image = path_in(attempt, ATTEMPT_IMAGE);
    /* A record is not synced, so after a crash of the machine an image may be there without one. */
    bool never_ran = record ? !process.pid && strcmp(record->epoch, node->spool.epoch) == 0 &&
                                  !was_taken_on(attempt)
                            : access(image, F_OK) < 0;
    if (never_ran) {
        cgroups_remove_job(node->cgroups, id);
        attempt_delete(attempt);
        return NULL;
    }
    if (record)
        take_over_holdings(attempt, record);
    if (!process.pid) {
        conclude_from_spool(attempt);
        return attempt;
    }
    attempt->keeper_pid = process.pid;
    attempt->resumes = record->resumes;
    attempt->cpus = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(attempt->cpus, record->cpus, (unsigned)record->n_cpus);
    cpus_retake(node->cpus, attempt->cpus);
    watch_keeper(attempt, process);
    return attempt;
}

void attempt_kill(const struct spool *spool, const AttemptId *id)
{
    struct keeper_process process;
    message_free(find_in_spool(spool, id, &process));
    if (!process.pid)
        return;
    pidfd_send_signal(process.pid_fd, SIGKILL, NULL, 0);
    poll(&(struct pollfd){ .fd = process.pid_fd, .events = POLLIN }, 1, KILL_PATIENCE_MS);
    close(process.pid_fd);
    close(process.socket_fd);
}
