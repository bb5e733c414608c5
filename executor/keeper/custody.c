#include "executor/keeper/custody.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "checkpoint/image.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/agent/agent.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/as_user.h"
#include "executor/keeper/belongings.h"
#include "executor/keeper/sandbox.h"
#include "executor/keeper/verdict.h"
#include "executor/keeper/worker.h"
#include "executor/spool_layout.h"

enum {
    FREEZE_PATIENCE_MS = 10 * 1000,
    /* A dump or a restore that is slower than this has hung, or been stopped by its user. */
    CRIU_PATIENCE_MS = 5 * 60 * 1000,
    CRIU_PATIENCE_MS_PER_MIB = 100,
    LONGEST_FREEZE_MS = 60 * 60 * 1000,
    BYTES_PER_BLOCK = 512,
    FOLLOWER_PATIENCE_MS = 2000,
    LOWEST_PRIORITY = 19,
    START_PATIENCE_MS = 10 * 60 * 1000,
    /* A job in a passing state runs on for twice as long before each new try at its dump. */
    FIRST_LOITER_MS = 5,
    LAST_LOITER_MS = 640,
};

/* From PID 1, this reaches every other process of the job. */
static void signal_all(int signal)
{
    kill(-1, signal);
}

static void enter_phase(struct custody *custody, enum phase phase, int report_fd,
                        int64_t patience_ms)
{
    cleanup_fd(&custody->report_fd);
    custody->phase = phase;
    custody->report_fd = report_fd;
    custody->phase_deadline = patience_ms < 0 ? 0 : steady_clock_ms() + patience_ms;
}

static int64_t criu_patience_ms(const struct custody *custody)
{
    return CRIU_PATIENCE_MS + (int64_t)memory_mib_of(custody) * CRIU_PATIENCE_MS_PER_MIB;
}

/* The first executor says when the job's cgroups are there, unless it dies first. */
static void await_cgroups(struct custody *custody)
{
    automessage ToKeeper *message = message_receive(KEEPER_FD, &to_keeper__descriptor);
    if (!message || message->kind_case != TO_KEEPER__KIND_CONFINEMENT)
        finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
    custody->assignment->job_cgroup = take_pointer(&message->confinement->job_cgroup);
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
    custody->was_warned = manifest->was_warned;
    custody->was_out_of_memory = manifest->was_out_of_memory;
    enter_phase(custody, RESTORING, report_fd, criu_patience_ms(custody));
}

int custody_prepare(struct custody *custody, struct error *err)
{
    *custody = (struct custody){ .report_fd = -1, .end = ATTEMPT_END__INIT };
    if ((custody->folder_fd = folder_open(AT_FDCWD, ".", err)) < 0 ||
        (custody->end_fd = reserve_end(err)) < 0)
        return -err->code;
    return 0;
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

static void set_frozen(const struct custody *custody, bool frozen)
{
    struct error err;
    const CgroupPaths *cgroup = custody->assignment->job_cgroup;
    if (cgroup && freezer_set(cgroup->tree, frozen, &err) < 0)
        log_line("job %u: %s", status_of(custody)->id, err.message);
}

/* SIGTERM now, and SIGKILL after KillWait. */
static void stop(struct custody *custody, AttemptEnd__Outcome outcome)
{
    custody->stop_outcome = outcome;
    enter_phase(custody, STOPPING, -1, (int64_t)custody->assignment->launch->kill_wait_s * 1000);
    /* Frozen, so that a shell cannot see its command die and run on before its own signal comes. */
    set_frozen(custody, true);
    sigqueue(custody->agent, AGENT_SIGNAL_STOP, (union sigval){ 0 });
    signal_all(SIGTERM);
    signal_all(SIGCONT);
    set_frozen(custody, false);
}

/* Its CPUs are the owner's already, so it gets only what the owner leaves idle. */
static void give_way(const struct custody *custody)
{
    setpriority(PRIO_USER, custody->assignment->launch->context->identity->uid, LOWEST_PRIORITY);
    autofree char *session = xasprintf("/proc/%d/autogroup", custody->agent);
    struct error ignored; /* The kernel may not group processes by session at all. */
    file_set(AT_FDCWD, session, "19", &ignored);
}

static void fail_dump(struct custody *custody, const struct error *err)
{
    set_frozen(custody, true);
    worker_discard_image(custody->folder_fd);
    custody_reap(custody);
    if (custody->agent_has_ended && WIFEXITED(custody->wait_status))
        finish(custody, ATTEMPT_END__OUTCOME__EXITED); /* It finished just as it was chosen. */
    if (err->code == EAGAIN && custody->loiter_ms < LAST_LOITER_MS && !custody->agent_has_ended) {
        custody->loiter_ms = custody->loiter_ms ? 2 * custody->loiter_ms : FIRST_LOITER_MS;
        custody->end.has_read_bytes = false;
        custody->end.read_bytes = custody->end.written_bytes = 0;
        enter_phase(custody, LOITERING, -1, custody->loiter_ms);
        set_frozen(custody, false);
        return;
    }
    explain_loss(custody, "checkpointed", err);
    if (custody->agent_has_ended)
        finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
    give_way(custody);
    stop(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

static int begin_dump(struct custody *custody, struct error *err)
{
    const Assignment *assignment = custody->assignment;
    custody->ran_until = custody->ran_until ?: steady_clock_ms();
    /* Even if it has not opened its devices yet, it might resume where it has others. */
    if (assignment->job_has_devices)
        return error_set(err, ENOTSUP, "the state of a GPU or another device cannot be saved");
    if (!assignment->job_cgroup)
        return error_set(err, ENOTSUP, "node %s has no cgroups to freeze it with",
                         assignment->node);
    if (freezer_stop_all(assignment->job_cgroup->tree, FREEZE_PATIENCE_MS, err) < 0)
        return -err->code;
    custody_reap(custody);
    sandbox_add_io(&custody->end);

    Manifest facts = MANIFEST__INIT;
    facts.root_pid = custody->agent;
    facts.last_pid = sandbox_last_pid(err);
    MESSAGE_SET(&facts, was_warned, custody->was_warned);
    MESSAGE_SET(&facts, was_out_of_memory, was_out_of_memory(custody));
    int report_fd =
        facts.last_pid < 0 ? -1 : worker_start_dump(assignment, custody->folder_fd, &facts, err);
    if (report_fd < 0)
        return -err->code;
    enter_phase(custody, DUMPING, report_fd, criu_patience_ms(custody));
    return 0;
}

static void send_signal(const struct custody *custody, int signal, SignalTarget target)
{
    if (target == SIGNAL_TARGET__EVERY_PROCESS)
        signal_all(signal);
    else
        sigqueue(custody->agent,
                 target == SIGNAL_TARGET__STEPS ? AGENT_SIGNAL_STEPS : AGENT_SIGNAL_SCRIPT,
                 (union sigval){ .sival_int = signal });
}

static void freeze(struct custody *custody)
{
    set_frozen(custody, true);
    if (!custody->assignment->job_cgroup)
        signal_all(SIGSTOP);
    custody->ran_until = steady_clock_ms();
    enter_phase(custody, FROZEN, -1, LONGEST_FREEZE_MS);
}

static void thaw(struct custody *custody)
{
    custody->running_since += steady_clock_ms() - custody->ran_until;
    custody->ran_until = 0;
    enter_phase(custody, RUNNING, -1, -1);
    set_frozen(custody, false);
    if (!custody->assignment->job_cgroup)
        signal_all(SIGCONT);
}

static void obey_while_running(struct custody *custody, const Order *order)
{
    struct error err;
    if (order->kind == ORDER__KIND__FREEZE) {
        if (custody->phase == RUNNING)
            freeze(custody);
        return;
    }
    if (order->kind == ORDER__KIND__CHECKPOINT) {
        if (begin_dump(custody, &err) < 0)
            fail_dump(custody, &err);
        return;
    }
    if (order->follows_checkpoint &&
        find_belongings(custody->assignment, custody->agent, &err) < 0) {
        MESSAGE_SET(&custody->end, spoils_checkpoint, true);
        explain_loss(custody, "checkpointed", &err);
    }
    announce_order(custody, order);
    if (order->kind == ORDER__KIND__EVICT || custody->phase == FROZEN)
        give_way(custody);
    stop(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

static void begin_running(struct custody *custody)
{
    custody->running_since = steady_clock_ms();
    enter_phase(custody, RUNNING, -1, -1);
    if (custody->agent_has_ended)
        finish(custody, ATTEMPT_END__OUTCOME__EXITED);
    if (custody->postponed)
        obey_while_running(custody, custody->postponed);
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

void custody_read_report(struct custody *custody)
{
    if (custody->phase == STARTING) {
        read_start(custody);
        return;
    }
    struct worker_report report = worker_read(custody->report_fd);
    if (report.kind == WORKER_ASKS_TO_RESUME) {
        custody->phase = RESUMING;
        worker_allow(custody->report_fd);
    } else if (custody->phase == DUMPING && report.kind == WORKER_DONE) {
        finish(custody, ATTEMPT_END__OUTCOME__CHECKPOINTED);
    } else if (custody->phase == DUMPING) {
        fail_dump(custody, &report.err);
    } else if (report.kind == WORKER_DONE) {
        begin_running(custody);
    } else {
        fail_restore(custody, &report.err);
    }
}

/* Ends an attempt whose script has not begun. If it has, the phase moves on instead. */
static void call_off_start(struct custody *custody)
{
    struct error ignored; /* If it will not freeze, it is stuck before its script. */
    if (custody->assignment->job_cgroup)
        freezer_stop_all(custody->assignment->job_cgroup->tree, FREEZE_PATIENCE_MS / 10, &ignored);
    read_start(custody);
    if (custody->phase == STARTING)
        finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
}

static _Noreturn void abandon_dump(struct custody *custody, const char *why)
{
    struct error err;
    error_set(&err, ETIMEDOUT, "%s", why);
    signal_all(SIGKILL);
    explain_loss(custody, "checkpointed", &err);
    finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

static void hurry(struct custody *custody)
{
    if (custody->phase == DUMPING || custody->phase == LOITERING)
        abandon_dump(custody, "the owner needed its memory, and could wait no longer");
    if (custody->phase == STOPPING)
        finish(custody, custody->stop_outcome);
}

void custody_obey(struct custody *custody, const Order *order)
{
    if (order->kind == ORDER__KIND__SIGNAL) {
        if (custody->phase == RUNNING || custody->phase == STOPPING)
            send_signal(custody, (int)order->signal, order->target);
        return;
    }
    if (order->kind == ORDER__KIND__THAW) {
        if (custody->phase == FROZEN)
            thaw(custody);
        return;
    }
    if (order->kind == ORDER__KIND__HURRY) {
        hurry(custody);
        return;
    }
    if (custody->phase == STARTING)
        call_off_start(custody);
    switch (custody->phase) {
    case RESTORING:
        finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
    case RESUMING:
        message_free(custody->postponed);
        custody->postponed = message_copy(order);
        break;
    case RUNNING:
    case FROZEN:
    case LOITERING:
        obey_while_running(custody, order);
        break;
    case DUMPING:
        if (order->kind == ORDER__KIND__CHECKPOINT)
            break;
        signal_all(SIGKILL);
        announce_order(custody, order);
        finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
    default:
        /* It has had its SIGTERM, and now an owner wants its place; the executor has frozen it. */
        if (order->kind != ORDER__KIND__STOP)
            give_way(custody);
        set_frozen(custody, false);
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
    if (custody->agent_has_ended &&
        (custody->phase == RUNNING || custody->phase == FROZEN || custody->phase == LOITERING))
        finish(custody, ATTEMPT_END__OUTCOME__EXITED);
    if (custody->agent_has_ended && custody->phase == STOPPING)
        finish(custody, custody->stop_outcome);
}

static void pass_deadline(struct custody *custody)
{
    struct error err;
    switch (custody->phase) {
    case LOITERING:
        if (begin_dump(custody, &err) < 0)
            fail_dump(custody, &err);
        break;
    case STARTING:
        error_set(&err, ETIMEDOUT,
                  "its working folder, an output file or its login shell does not answer");
        signal_all(SIGKILL);
        fail_launch(custody, &err);
    case STOPPING:
        finish(custody, custody->stop_outcome);
    case FROZEN:
        custody->end.note = "an owner kept its CPUs for longer than a job may stay frozen";
        finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
    case DUMPING:
        abandon_dump(custody, "CRIU took too long");
    default:
        error_set(&err, ETIMEDOUT, "CRIU took too long");
        fail_restore(custody, &err);
    }
}

/* Returns when it must next be called, or 0. The limit counts time spent running, in all attempts.
 */
static int64_t enforce_time_limit(struct custody *custody, int64_t now)
{
    const JobStatus *status = status_of(custody);
    int64_t limit = custody->running_since + (int64_t)status->time_limit_s * 1000 - status->run_ms;
    const WarningSignal *warning = request_of(custody)->warning;
    if (warning && !custody->was_warned) {
        /* A script that is warned before its second line has had no chance to set a trap. */
        int64_t earliest = custody->running_since + 1000 - status->run_ms;
        int64_t due = limit - (int64_t)warning->lead_s * 1000;
        due = due > earliest ? due : earliest;
        if (now < due && due < limit)
            return due;
        custody->was_warned = true;
        send_signal(custody, (int)warning->signal, warning->target);
    }
    if (now < limit)
        return limit;
    /* The first node goes first, so that its script does not see its steps fail. */
    if (!is_first_node(custody) && now < limit + FOLLOWER_PATIENCE_MS)
        return limit + FOLLOWER_PATIENCE_MS;
    announce(custody, "CANCELLED", " DUE TO TIME LIMIT");
    stop(custody, ATTEMPT_END__OUTCOME__TIMED_OUT);
    return custody->phase_deadline;
}

int custody_keep_time(struct custody *custody)
{
    int64_t now = steady_clock_ms();
    if (custody->phase_deadline && now >= custody->phase_deadline)
        pass_deadline(custody);
    int64_t next = custody->phase_deadline;
    if (custody->phase == RUNNING && status_of(custody)->time_limit_s)
        next = enforce_time_limit(custody, now);
    if (!next)
        return -1;
    return next - now < INT_MAX ? (int)(next - now) : INT_MAX;
}
