#include "executor/keeper/custody.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "checkpoint/image/image.h"
#include "common/clock.h"
#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/as_user.h"
#include "executor/keeper/phases.h"
#include "executor/keeper/sandbox.h"
#include "executor/keeper/saving.h"
#include "executor/keeper/time_limit.h"
#include "executor/keeper/verdict.h"
#include "executor/keeper/worker.h"
#include "executor/spool_layout.h"

enum {
    LONGEST_FREEZE_MS = 60 * 60 * 1000,
    LONGEST_LONE_PAUSE_MS = 60 * 1000, /* With no executor to lift its ceiling. */
    CEILING_LOOK_MS = 50,
    BYTES_PER_BLOCK = 512,
    START_PATIENCE_MS = 10 * 60 * 1000,
    CALL_OFF_PATIENCE_MS = 1000,
};

/* The first executor says when the job's cgroups are there, unless it dies first. */
static void await_cgroups(struct custody *custody)
{
    automessage ToKeeper *message = message_receive(KEEPER_FD, &to_keeper__descriptor);
    if (!message || message->kind_case != TO_KEEPER__KIND_CONFINEMENT)
        finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
    custody->assignment->job_cgroup = take_pointer(&message->confinement->job_cgroup);
    ceiling_set(&custody->ceiling, custody->assignment->job_cgroup,
                custody->assignment->ceiling_mib);
}

static void begin_anew(struct custody *custody)
{
    const Assignment *assignment = custody->assignment;
    struct error err;
    if (sandbox_furnish(assignment, &err) < 0 ||
        sandbox_offset_pids(status_of(custody)->id, &err) < 0)
        fail_node(custody, &err);
    await_cgroups(custody);
    int start_fd = -1;
    custody->agent = start_agent(assignment, &start_fd, &err);
    if (custody->agent < 0)
        fail_node(custody, &err);
    int64_t limit_ms = (int64_t)status_of(custody)->time_limit_s * 1000;
    enter_phase(custody, STARTING, start_fd,
                limit_ms && limit_ms < START_PATIENCE_MS ? limit_ms : START_PATIENCE_MS);
}

static void begin_restore(struct custody *custody)
{
    const Assignment *assignment = custody->assignment;
    struct error err;
    autoclose int image_fd = folder_open(AT_FDCWD, assignment->image, &err);
    automessage Manifest *manifest = image_fd < 0 ? NULL : image_read_manifest(image_fd, &err);
    if (!manifest || (faccessat(image_fd, FILES_AGENT, F_OK, 0) < 0 &&
                      error_from_errno(&err, "the image's agent")))
        fail_restore(custody, &err);
    if (sandbox_replace_agent(image_fd, &err) < 0 || sandbox_furnish(assignment, &err) < 0)
        fail_node(custody, &err);
    await_cgroups(custody);
    int report_fd = worker_start_restore(assignment, custody->folder_fd, image_fd, manifest, &err);
    if (report_fd < 0)
        fail_node(custody, &err);
    custody->agent = manifest->root_pid;
    custody->refills_gpus = manifest->cuda != NULL;
    /* After a checkpoint at its time limit it has a new limit, and so a new warning, before it. */
    custody->was_warned =
        manifest->was_warned && status_of(custody)->run_ms > status_of(custody)->limit_base_ms;
    custody->was_out_of_memory = manifest->was_out_of_memory;
    enter_phase(custody, RESTORING, report_fd, criu_patience_ms(custody));
}

int custody_prepare(struct custody *custody, struct error *err)
{
    *custody = (struct custody){
        .link.fd = KEEPER_FD, .report_fd = -1, .ceiling.fd = -1, .end = ATTEMPT_END__INIT
    };
    if ((custody->folder_fd = folder_open(AT_FDCWD, ".", err)) < 0 ||
        (custody->end_fd = reserve_end(err)) < 0)
        return -err->code;
    custody->link.listening_fd = socket_listen_at(custody->folder_fd, ATTEMPT_SOCKET);
    return custody->link.listening_fd < 0
               ? error_from_errno(err, "cannot make a socket in the spool")
               : 0;
}

void custody_begin(struct custody *custody, Assignment *assignment)
{
    struct error err;
    if (rename(ATTEMPT_END_RESERVED, ATTEMPT_END_FILE) < 0) {
        error_from_errno(&err, "cannot write to the spool");
        log_fatal(&err);
    }
    custody->assignment = assignment;
    if (assignment->image)
        begin_restore(custody);
    else
        begin_anew(custody);
}

static void leave(struct custody *custody, const Order *order)
{
    announce_order(custody, order);
    if (order->kind == ORDER__KIND__EVICT) {
        evict(custody, order);
        return;
    }
    if (custody->phase == FROZEN)
        give_way(custody);
    stop(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

/* For a job that has begun, and is neither being dumped nor stopping. */
static void obey_while_whole(struct custody *custody, const Order *order)
{
    switch (order->kind) {
    case ORDER__KIND__THAW:
        if (custody->phase != RUNNING && custody->phase != PAUSED)
            thaw(custody);
        else if (custody->phase == RUNNING && custody->assignment->job_cgroup)
            set_frozen(custody, false); /* Its executor froze it, for an order that never came. */
        break;
    case ORDER__KIND__FREEZE:
        custody->grace_s = order->grace_s;
        if (custody->phase != FROZEN)
            freeze(custody, FROZEN, order->without_limit ? -1 : LONGEST_FREEZE_MS);
        else if (order->without_limit)
            custody->phase_deadline = 0;
        break;
    case ORDER__KIND__EXAMINE:
    case ORDER__KIND__CHECKPOINT:
        saving_obey(custody, order);
        break;
    default:
        leave(custody, order);
    }
}

static void begin_running(struct custody *custody)
{
    custody->running_since = steady_clock_ms();
    enter_phase(custody, RUNNING, -1, -1);
    if (custody->agent_has_ended)
        finish(custody, ATTEMPT_END__OUTCOME__EXITED);
    automessage Order *postponed = take_pointer(&custody->postponed);
    if (postponed)
        obey_while_whole(custody, postponed);
}

static void read_start(struct custody *custody)
{
    struct error err = { .code = EIO };
    ssize_t count = read(custody->report_fd, err.message, sizeof err.message - 1);
    if (count < 0)
        return;
    if (count > 0 && err.message[0] == '\0') {
        begin_running(custody);
        return;
    }
    if (count == 0 && was_out_of_memory(custody))
        finish(custody, ATTEMPT_END__OUTCOME__EXITED);
    if (count == 0)
        error_set(&err, EIO, "it was killed before its script began");
    fail_launch(custody, &err);
}

static void resume(struct custody *custody)
{
    sandbox_offer_to_oom_killer(false);
    enter_phase(custody, RESUMING, take_fd(&custody->report_fd), criu_patience_ms(custody));
    worker_allow(custody->report_fd);
}

static void read_restore(struct custody *custody)
{
    struct worker_report report = worker_read(custody->report_fd);
    if (report.kind == WORKER_DONE) {
        begin_running(custody);
    } else if (report.kind == WORKER_FAILED) {
        fail_restore(custody, &report.err);
    } else if (status_of(custody)->image->is_anchored) {
        Finding finding = FINDING__INIT;
        finding.kind = FINDING__KIND__RESTORED;
        finding.round = status_of(custody)->round;
        /* Another node, or the scheduler, may take any time. */
        enter_phase(custody, RESTORED, take_fd(&custody->report_fd), -1);
        custody->finding = message_copy(&finding);
    } else {
        resume(custody);
    }
}

void custody_read_report(struct custody *custody)
{
    if (custody->phase == STARTING)
        read_start(custody);
    else if (custody->phase == SAVING)
        saving_read_report(custody);
    else
        read_restore(custody);
}

/* Ends an attempt whose script has not begun. If it has, the phase moves on instead. */
static void call_off_start(struct custody *custody)
{
    struct error ignored; /* If it will not freeze, it is stuck before its script. */
    if (custody->assignment->job_cgroup)
        freezer_stop_all(custody->assignment->job_cgroup->tree, CALL_OFF_PATIENCE_MS, &ignored);
    read_start(custody);
    if (custody->phase == STARTING)
        finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
}

static void hurry(struct custody *custody, const Order *order)
{
    struct error err;
    if (custody->phase == RESUMING && custody->refills_gpus) {
        error_set(&err, ETIMEDOUT, "%s", order->why);
        fail_restore(custody, &err);
    }
    if (custody->phase == SAVING || custody->phase == LOITERING || custody->phase == WAITING)
        saving_abandon(custody, order->why);
    if (custody->phase == STOPPING || (custody->phase == WARNED && !custody->has_grace))
        finish(custody, custody->stop_outcome);
}

static void obey_while_dumping(struct custody *custody, const Order *order)
{
    if (order->kind != ORDER__KIND__STOP && order->kind != ORDER__KIND__EVICT)
        return;
    signal_all(SIGKILL);
    announce_order(custody, order);
    finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

/* It may have been frozen by its executor, for an owner who now wants its place. */
static void obey_while_ending(struct custody *custody, const Order *order)
{
    if (custody->phase == WARNED && !allows_warning(order)) {
        give_way(custody);
        stop(custody, custody->stop_outcome);
        return;
    }
    if (order->kind != ORDER__KIND__STOP && order->kind != ORDER__KIND__THAW && !custody->has_grace)
        give_way(custody);
    set_frozen(custody, false);
}

static void change_course(struct custody *custody, const Order *order)
{
    if (custody->phase == RESTORED && order->may_resume)
        resume(custody);
    bool is_thaw = order->kind == ORDER__KIND__THAW;
    if (custody->phase == STARTING && !is_thaw)
        call_off_start(custody);
    if (custody->phase == RESUMING && custody->refills_gpus && order->kind == ORDER__KIND__STOP)
        obey_while_dumping(custody, order);
    if (custody->phase == RESUMING) {
        message_free(custody->postponed);
        custody->postponed = message_copy(order);
    } else if (custody->phase < RESUMING) {
        if (!is_thaw)
            finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
    } else if (custody->phase == SAVING && custody->saving->kind == ORDER__KIND__CHECKPOINT) {
        obey_while_dumping(custody, order);
    } else if (custody->phase >= WARNED) {
        obey_while_ending(custody, order);
    } else {
        obey_while_whole(custody, order);
    }
}

void custody_obey(struct custody *custody, const Order *order)
{
    switch (order->kind) {
    case ORDER__KIND__SIGNAL:
        if (custody->phase >= RUNNING && custody->phase != SAVING)
            signal_job(custody, (int)order->signal, order->target);
        break;
    case ORDER__KIND__TIME_LIMIT:
        custody->assignment->launch->allocation->job->status->time_limit_s = order->time_limit_s;
        break;
    case ORDER__KIND__HURRY:
        hurry(custody, order);
        break;
    case ORDER__KIND__OUT_OF_MEMORY:
        custody->was_out_of_memory = true;
        signal_all(SIGKILL);
        break;
    case ORDER__KIND__CEILING:
        ceiling_set(&custody->ceiling, custody->assignment->job_cgroup, order->mib);
        break;
    default:
        change_course(custody, order);
    }
}

void custody_reap(struct custody *custody)
{
    int status = 0;
    struct rusage usage;
    for (pid_t child; (child = wait4(-1, &status, WNOHANG, &usage)) > 0;)
        if (child == custody->agent && !custody->agent_has_ended) {
            custody->agent_has_ended = true;
            custody->wait_status = status;
            if (custody->end.has_read_bytes)
                continue; /* They were counted for a dump. */
            MESSAGE_SET(&custody->end, read_bytes, (uint64_t)usage.ru_inblock * BYTES_PER_BLOCK);
            MESSAGE_SET(&custody->end, written_bytes, (uint64_t)usage.ru_oublock * BYTES_PER_BLOCK);
        }
    /* In the other phases a report is still to come, and tells what the agent's end means. */
    if (custody->agent_has_ended && custody->phase >= RUNNING && custody->phase != SAVING)
        finish(custody,
               custody->phase >= WARNED ? custody->stop_outcome : ATTEMPT_END__OUTCOME__EXITED);
}

static void pass_deadline(struct custody *custody)
{
    struct error err;
    Order eviction = ORDER__INIT;
    switch (custody->phase) {
    case LOITERING:
        saving_try(custody);
        break;
    case STARTING:
        error_set(&err, ETIMEDOUT,
                  "its working folder, an output file or its login shell does not answer");
        signal_all(SIGKILL);
        fail_launch(custody, &err);
    case PAUSED:
        if (custody->link.fd < 0)
            ceiling_set(&custody->ceiling, custody->assignment->job_cgroup, 0);
        enter_phase(custody, PAUSED, -1, LONGEST_LONE_PAUSE_MS);
        break;
    case FROZEN:
        eviction.kind = ORDER__KIND__EVICT;
        eviction.grace_s = custody->grace_s;
        eviction.why = "an owner kept its CPUs for longer than a job may stay frozen";
        leave(custody, &eviction);
        break;
    case WARNED:
        give_way(custody);
        stop(custody, custody->stop_outcome);
        break;
    case STOPPING:
        finish(custody, custody->stop_outcome);
    case SAVING:
        saving_abandon(custody, "CRIU took too long");
    default:
        error_set(&err, ETIMEDOUT, "CRIU took too long");
        fail_restore(custody, &err);
    }
}

static void keep_below_ceiling(struct custody *custody)
{
    bool is_reached = ceiling_is_reached(&custody->ceiling, custody->assignment->job_cgroup);
    if (custody->phase == RUNNING && is_reached)
        freeze(custody, PAUSED, LONGEST_LONE_PAUSE_MS);
    else if (custody->phase == PAUSED && !is_reached)
        thaw(custody);
    else if (custody->phase == STOPPING && (is_reached || custody->stops_paused))
        set_frozen(custody, custody->stops_paused = is_reached);
}

int custody_keep_time(struct custody *custody)
{
    int64_t now = steady_clock_ms();
    if (custody->phase_deadline && now >= custody->phase_deadline)
        pass_deadline(custody);
    keep_below_ceiling(custody);
    int64_t next =
        custody->phase == RUNNING ? time_limit_enforce(custody, now) : custody->phase_deadline;
    /* Its SIGTERM may free the memory, and nothing tells of that. */
    if (custody->stops_paused && next > now + CEILING_LOOK_MS)
        return CEILING_LOOK_MS;
    if (!next)
        return -1;
    return next - now < INT_MAX ? (int)(next - now) : INT_MAX;
}

void custody_report(struct custody *custody)
{
    if (custody->phase < RESTORED && custody->ceiling.mib == 0)
        return;
    FromKeeper state = FROM_KEEPER__INIT;
    state.has_started = custody->running_since != 0;
    state.finding = custody->finding;
    MESSAGE_SET(&state, is_saving, custody->phase == SAVING || custody->phase == LOITERING);
    MESSAGE_SET(&state, ceiling_mib, custody->ceiling.mib);
    MESSAGE_SET(&state, is_paused, custody->phase == PAUSED);
    executor_link_tell(&custody->link, &state);
}
