#include "executor/node/attempt_private.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "checkpoint/checkpoint.h"
#include "checkpoint/image/image.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/link.h"
#include "common/log.h"
#include "executor/node/attempts.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"
#include "executor/node/gpu_room.h"
#include "executor/node/lodging.h"
#include "executor/node/uplink.h"

enum {
    REMOVAL_RETRY_MS = 20,
    MEMORY_SAMPLE_S = 1,
};

char *attempt_path(const struct attempt *attempt, const char *entry)
{
    return spool_attempt_path(&attempt->node->spool, &attempt->id, entry);
}

static void discard(const struct attempt *attempt, const char *entry)
{
    autofree char *path = attempt_path(attempt, entry);
    spool_discard(&attempt->node->spool, path);
}

static void reap_keeper(evutil_socket_t pid_fd, short events, void *unused)
{
    siginfo_t ignored; /* It is not a child if an earlier executor started it. */
    waitid(P_PIDFD, (id_t)pid_fd, &ignored, WEXITED | WNOHANG);
    close(pid_fd);
}

void attempt_delete(struct attempt *attempt)
{
    attempt->is_forgotten = true;
    if (attempt->fetch_is_running)
        return;
    if (attempt->anchor_fd >= 0) {
        pidfd_send_signal(attempt->anchor_fd, SIGKILL, NULL, 0);
        event_base_once(attempt->node->loop, attempt->anchor_fd, EV_READ, reap_keeper, NULL, NULL);
    }
    discard(attempt, NULL);
    event_free(attempt->timer);
    event_free(attempt->memory_timer);
    message_free(attempt->end);
    message_free(attempt->gpu_needs);
    free(attempt);
}

void attempt_wake_after(struct attempt *attempt, int64_t ms)
{
    struct timeval delay = timeval_from_ms(ms);
    evtimer_add(attempt->timer, &delay);
}

void attempt_give_up_cpus(struct attempt *attempt)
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
        attempt_wake_after(attempt, REMOVAL_RETRY_MS);
        return;
    }
    attempt->stage = ENDED;
    attempt_give_up_cpus(attempt);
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
    gpu_room_review(attempt);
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
    g_queue_clear_full(&attempt->early_orders, message_free);
    message_free(take_pointer(&attempt->finding));
    attempt->image_mib = (end->image_bytes + (1 << 20) - 1) >> 20;
    attempts_note_dump(attempt->node->attempts, attempt);
    record_usage(attempt, end);
    clear_up(attempt);
}

static void on_timer(evutil_socket_t fd, short events, void *argument)
{
    struct attempt *attempt = argument;
    automessage Order *order = take_pointer(&attempt->delayed_order);
    if (order)
        attempt_tell_keeper(attempt, order);
    else
        clear_up(attempt);
}

struct attempt *attempt_new(struct node *node, uint32_t job, uint32_t number)
{
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    *attempt = (struct attempt){ .id = ATTEMPT_ID__INIT, .node = node, .anchor_fd = -1 };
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

void attempt_end_as(struct attempt *attempt, AttemptEnd__Outcome outcome, const char *note)
{
    conclude(attempt, end_as(attempt, outcome, note));
}

void attempt_end_as_fault(struct attempt *attempt, const char *cause)
{
    autofree char *note = xasprintf("node %s could not start it: %s", attempt->node->name, cause);
    AttemptEnd *end = end_as(attempt, ATTEMPT_END__OUTCOME__NEVER_RAN, note);
    MESSAGE_SET(end, node_is_at_fault, true);
    conclude(attempt, end);
}

static void describe_image(const struct attempt *attempt, AttemptEnd *end)
{
    struct error err;
    autofree char *path = attempt_path(attempt, ATTEMPT_IMAGE);
    autoclose int image_fd = folder_open(AT_FDCWD, path, &err);
    automessage Manifest *manifest = image_fd < 0 ? NULL : image_read_manifest(image_fd, &err);
    if (manifest) {
        MESSAGE_SET(end, image_bytes, image_size(manifest));
        MESSAGE_SET(end, image_needs_host, manifest->needs_host);
        MESSAGE_SET(end, image_is_anchored, manifest_kept_sockets(manifest) > 0);
        end->gpu_needs = attempt->gpu_needs ? message_copy(attempt->gpu_needs) : NULL;
    }
}

void attempt_end_from_spool(struct attempt *attempt)
{
    struct error err;
    autofree char *path = attempt_path(attempt, ATTEMPT_END_FILE);
    AttemptEnd *end = message_load(AT_FDCWD, path, &attempt_end__descriptor, &err);
    if (!end) {
        autofree char *note =
            xasprintf("it was lost on node %s: its keeper was killed, or the node restarted",
                      attempt->node->name);
        attempt_end_as(attempt, ATTEMPT_END__OUTCOME__LOST, note);
        return;
    }
    if (end->outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED)
        describe_image(attempt, end);
    autofree char *files = attempt_path(attempt, ATTEMPT_FILES);
    lodging_collect_steps(files, end);
    conclude(attempt, end);
}

bool attempt_was_taken_on(const struct attempt *attempt)
{
    autofree char *path = attempt_path(attempt, ATTEMPT_END_FILE);
    return access(path, F_OK) == 0;
}

static void part_from_keeper(struct attempt *attempt)
{
    event_free(take_pointer(&attempt->exit_watch));
    link_free(take_pointer(&attempt->keeper));
    if (attempt_was_taken_on(attempt))
        attempt_end_from_spool(attempt);
    else
        attempt_end_as_fault(attempt, "its keeper gave up, and the executor's log says why");
}

static void on_keeper_exit(evutil_socket_t pid_fd, short events, void *attempt)
{
    reap_keeper(pid_fd, events, NULL);
    part_from_keeper(attempt);
}

static void note_start(struct attempt *attempt)
{
    struct node *node = attempt->node;
    attempt->has_started = true;
    if (!attempt->resumes)
        return;
    mark_memory(attempt); /* While a small image is still in the page cache. */
    struct error err;
    if (cgroups_lower_memory(node->cgroups, &attempt->id, attempt_memory_limit(attempt), &err) < 0)
        log_line("job %u: %s", attempt->id.job, err.message);
    discard(attempt, ATTEMPT_FETCHED);
    uplink_report_started(node->uplink, &attempt->id);
}

static void on_keeper_message(void *owner, void *received)
{
    struct attempt *attempt = owner;
    automessage FromKeeper *state = received;
    if (state->has_ended) {
        attempt->anchor_fd = event_get_fd(attempt->exit_watch);
        part_from_keeper(attempt);
        return;
    }
    if (state->has_started && !attempt->has_started)
        note_start(attempt);
    attempt->keeper_is_saving = state->is_saving;
    gpu_room_review(attempt);
    attempt->is_paused = state->is_paused;
    if (state->ceiling_mib) {
        attempt->ceiling_mib = attempt->ceiling_mib ?: state->ceiling_mib; /* After a restart. */
        event_active(attempt->node->start_waiting, EV_TIMEOUT, 0);
    }
    message_free(attempt->finding);
    attempt->finding = take_pointer(&state->finding);
    if (attempt->finding)
        uplink_report_finding(attempt->node->uplink, &attempt->id, attempt->finding);
    if (attempt->has_started)
        attempt_obey_early_orders(attempt);
}

static void on_keeper_closed(void *owner, const char *why)
{
    link_free(take_pointer(&((struct attempt *)owner)->keeper));
}

void attempt_watch_keeper(struct attempt *attempt, struct keeper_process process)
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

int attempt_save_record(struct attempt *attempt, struct error *err)
{
    AttemptRecord record = ATTEMPT_RECORD__INIT;
    record.id = &attempt->id;
    record.keeper_pid = attempt->keeper_pid;
    record.cpus = (uint32_t *)attempt->cpus->data;
    record.n_cpus = attempt->cpus->len;
    record.epoch = attempt->node->spool.epoch;
    record.memory_mib = attempt->memory_mib;
    MESSAGE_SET(&record, resumes, attempt->resumes);
    MESSAGE_SET(&record, is_patient, attempt->is_patient);
    record.gpu_needs = attempt->gpu_needs;
    MESSAGE_SET(&record, gpu_mib, attempt->gpu_mib);
    record.devices = attempt->devices;
    record.n_devices = attempt->devices ? g_strv_length(attempt->devices) : 0;
    autofree char *path = attempt_path(attempt, ATTEMPT_RECORD_FILE);
    return message_save(AT_FDCWD, path, &record, err);
}

uint64_t attempt_memory_held(const struct attempt *attempt)
{
    if (!attempt->has_started)
        return attempt_memory_limit(attempt);
    uint64_t held = cgroups_job_memory(attempt->node->cgroups, &attempt->id);
    return MAX(MIN(held, attempt_memory_limit(attempt)),
               attempt->gpu_needs ? attempt->gpu_needs->peak_mib : 0);
}
