#include "executor/keeper/phases.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/agent/agent.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/sandbox.h"

enum {
    CRIU_PATIENCE_MS = 5 * 60 * 1000,
    CRIU_PATIENCE_MS_PER_MIB = 100,
    LOWEST_PRIORITY = 19,
};

void enter_phase(struct custody *custody, enum phase phase, int report_fd, int64_t patience_ms)
{
    cleanup_fd(&custody->report_fd);
    message_free(take_pointer(&custody->finding));
    custody->phase = phase;
    custody->report_fd = report_fd;
    custody->phase_deadline = patience_ms < 0 ? 0 : steady_clock_ms() + patience_ms;
}

int64_t criu_patience_ms(const struct custody *custody)
{
    return CRIU_PATIENCE_MS + (int64_t)memory_mib_of(custody) * CRIU_PATIENCE_MS_PER_MIB;
}

/* From PID 1, this reaches every other process of the job. */
void signal_all(int signal)
{
    kill(-1, signal);
}

void signal_job(const struct custody *custody, int signal, SignalTarget target)
{
    if (target == SIGNAL_TARGET__EVERY_PROCESS)
        signal_all(signal);
    else
        sigqueue(custody->agent,
                 target == SIGNAL_TARGET__STEPS ? AGENT_SIGNAL_STEPS : AGENT_SIGNAL_SCRIPT,
                 (union sigval){ .sival_int = signal });
}

void set_frozen(const struct custody *custody, bool frozen)
{
    struct error err;
    const CgroupPaths *cgroup = custody->assignment->job_cgroup;
    if (!cgroup)
        signal_all(frozen ? SIGSTOP : SIGCONT);
    else if (freezer_set(cgroup->tree, frozen, &err) < 0)
        log_line("job %u: %s", status_of(custody)->id, err.message);
}

static void forget_tries(struct custody *custody)
{
    custody->loiter_ms = 0;
    custody->examinations = 0;
}

void freeze(struct custody *custody, enum phase phase, int64_t patience_ms)
{
    if (phase == FROZEN)
        forget_tries(custody);
    set_frozen(custody, true);
    custody->ran_until = custody->ran_until ?: steady_clock_ms();
    enter_phase(custody, phase, -1, patience_ms);
}

void thaw(struct custody *custody)
{
    custody->running_since += steady_clock_ms() - custody->ran_until;
    custody->ran_until = custody->saving_since = 0;
    forget_tries(custody);
    if (custody->saving)
        sandbox_offer_to_oom_killer(false);
    message_free(take_pointer(&custody->saving));
    flock(custody->folder_fd, LOCK_UN);
    enter_phase(custody, RUNNING, -1, -1);
    set_frozen(custody, false);
}

void await_answer(struct custody *custody, const Finding *finding)
{
    freeze(custody, WAITING, -1);
    custody->finding = message_copy(finding);
}

/* Frozen, so that a shell cannot see its command die and run on before its own signal comes. */
static void terminate(struct custody *custody)
{
    set_frozen(custody, true);
    sigqueue(custody->agent, AGENT_SIGNAL_STOP, (union sigval){ 0 });
    signal_all(SIGTERM);
    signal_all(SIGCONT);
    set_frozen(custody, false);
}

void stop(struct custody *custody, AttemptEnd__Outcome outcome)
{
    custody->stop_outcome = outcome;
    enter_phase(custody, STOPPING, -1, (int64_t)custody->assignment->launch->kill_wait_s * 1000);
    terminate(custody);
}

void give_way(const struct custody *custody)
{
    setpriority(PRIO_USER, custody->assignment->launch->context->identity->uid, LOWEST_PRIORITY);
    autofree char *session = xasprintf("/proc/%d/autogroup", custody->agent);
    struct error ignored; /* The kernel may not group processes by session at all. */
    file_set(AT_FDCWD, session, "19", &ignored);
}

bool allows_warning(const Order *order)
{
    return !order->leaves_quietly &&
           (order->cause == STOP_CAUSE__NONE_GIVEN || order->cause == STOP_CAUSE__OWNER_CANCELS);
}

/* In its grace time it competes with the owner, or it might not get to save its state. */
void evict(struct custody *custody, const Order *order)
{
    const WarningSignal *warning = request_of(custody)->warning;
    uint32_t grace_s = order->grace_s, kill_wait_s = custody->assignment->launch->kill_wait_s;
    sandbox_offer_to_oom_killer(true);
    ceiling_set(&custody->ceiling, custody->assignment->job_cgroup, 0); /* Nobody would raise it. */
    custody->has_grace = grace_s > 0;
    if (!custody->has_grace)
        give_way(custody);
    if (warning && !grace_s)
        grace_s = warning->lead_s < kill_wait_s ? warning->lead_s : kill_wait_s;
    if (!allows_warning(order) || grace_s == 0) {
        stop(custody, ATTEMPT_END__OUTCOME__STOPPED);
        return;
    }
    custody->stop_outcome = ATTEMPT_END__OUTCOME__STOPPED;
    enter_phase(custody, WARNED, -1, (int64_t)grace_s * 1000);
    if (!warning) {
        terminate(custody);
        return;
    }
    signal_job(custody, (int)warning->signal, warning->target);
    set_frozen(custody, false);
}
