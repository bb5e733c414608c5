#include "executor/keeper/saving.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/job_state.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/anchor.h"
#include "executor/keeper/phases.h"
#include "executor/keeper/sandbox.h"
#include "executor/keeper/verdict.h"
#include "executor/keeper/worker.h"

enum {
    /* A job in a passing state runs on for twice as long before each new try. */
    FIRST_LOITER_MS = 5,
    FIRM_LOITER_MS = 40,
    LAST_LOITER_MS = 640,
};

void saving_abandon(struct custody *custody, const char *why)
{
    signal_all(SIGKILL);
    autofree char *note = xasprintf(NOT_CHECKPOINTED, why);
    explain_loss(custody, note);
    finish(custody, ATTEMPT_END__OUTCOME__STOPPED);
}

static void loiter(struct custody *custody, int64_t ms)
{
    enter_phase(custody, LOITERING, -1, ms);
    set_frozen(custody, false);
}

static void fail(struct custody *custody, const struct error *err)
{
    set_frozen(custody, true);
    worker_discard_image(custody->folder_fd);
    custody->end.has_read_bytes = custody->end.has_written_bytes = false;
    custody->end.read_bytes = custody->end.written_bytes = 0;
    custody_reap(custody);
    if (err->code == ENOTRECOVERABLE)
        saving_abandon(custody, err->message); /* If it has ended, that was the harm's doing. */
    if (custody->agent_has_ended && WIFEXITED(custody->wait_status))
        finish(custody, ATTEMPT_END__OUTCOME__EXITED); /* It finished just as it was chosen. */
    if (custody->agent_has_ended || err->code == EOWNERDEAD)
        saving_abandon(custody, err->message);
    /* While its other parts are being dumped, it must not call them. */
    if (err->code == EAGAIN && custody->loiter_ms < LAST_LOITER_MS && !custody->saving->anchors) {
        custody->loiter_ms = custody->loiter_ms ? 2 * custody->loiter_ms : FIRST_LOITER_MS;
        loiter(custody, custody->loiter_ms);
        return;
    }
    log_line("job %u cannot be checkpointed: %s", status_of(custody)->id, err->message);
    Finding refusal = FINDING__INIT;
    refusal.kind = FINDING__KIND__REFUSED;
    refusal.round = custody->saving->round;
    refusal.why = (char *)err->message;
    await_answer(custody, &refusal);
}

static enum insistence insistence_of(const struct custody *custody)
{
    if (custody->loiter_ms >= LAST_LOITER_MS)
        return UTMOST;
    return custody->loiter_ms >= FIRM_LOITER_MS ? FIRM : GENTLE;
}

static int start_worker(struct custody *custody, struct error *err)
{
    const Assignment *assignment = custody->assignment;
    if (custody->saving->device_refusal)
        return error_set(err, ENOTSUP, "%s", custody->saving->device_refusal);
    if (!assignment->job_cgroup)
        return error_set(err, ENOTSUP, "node %s has no cgroups to freeze it with",
                         assignment->node);
    /* Until it thaws, the relay lets no new query through. Loitering answers the earlier ones. */
    if (flock(custody->folder_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err, EAGAIN, "a command is asking about its steps");
    if (freezer_stop_all(assignment->job_cgroup->tree, FREEZE_PATIENCE_MS, err) < 0)
        return -err->code;
    custody_reap(custody);
    if (custody->saving->kind == ORDER__KIND__CHECKPOINT)
        sandbox_add_io(&custody->end);
    if (custody->saving->departure == DEPARTURE__STAYS)
        sandbox_offer_to_oom_killer(true);

    Manifest facts = MANIFEST__INIT;
    facts.root_pid = custody->agent;
    facts.last_pid = sandbox_last_pid(err);
    MESSAGE_SET(&facts, was_warned, custody->was_warned);
    MESSAGE_SET(&facts, was_out_of_memory, was_out_of_memory(custody));
    int report_fd = facts.last_pid < 0
                        ? -1
                        : worker_start_saving(assignment, custody->folder_fd, &facts,
                                              custody->saving, insistence_of(custody), err);
    if (report_fd < 0)
        return -err->code;
    custody->saving_since = steady_clock_ms();
    enter_phase(custody, SAVING, report_fd, criu_patience_ms(custody));
    return 0;
}

void saving_try(struct custody *custody)
{
    struct error err;
    if (start_worker(custody, &err) < 0)
        fail(custody, &err);
}

void saving_obey(struct custody *custody, const Order *order)
{
    if (custody->saving && custody->saving->round == order->round)
        return;
    message_free(custody->saving);
    custody->saving = message_copy(order);
    freeze(custody, WAITING, -1);
    /* Its parts' connections do not add up. One may be half made, or have only a moment to live. */
    unsigned repeats = order->kind == ORDER__KIND__EXAMINE ? custody->examinations++ : 0;
    if (repeats > 0 && repeats % 2 == 0)
        loiter(custody, FIRST_LOITER_MS << (repeats / 2));
    else
        saving_try(custody);
}

void saving_read_report(struct custody *custody)
{
    struct worker_report report = worker_read(custody->report_fd);
    if (report.kind != WORKER_DONE) {
        fail(custody, &report.err);
        return;
    }
    if (custody->saving->kind == ORDER__KIND__EXAMINE) {
        Finding fit = FINDING__INIT;
        fit.kind = FINDING__KIND__FIT;
        fit.round = custody->saving->round;
        MESSAGE_SET(&fit, balance, report.balance);
        MESSAGE_SET(&fit, has_belongings, report.has_belongings);
        await_answer(custody, &fit);
        return;
    }
    if (descriptors_receive(custody->report_fd, report.kept_count, &custody->kept, &report.err) < 0)
        saving_abandon(custody, report.err.message);
    MESSAGE_SET(&custody->end, dump_ms, steady_clock_ms() - custody->saving_since);
    finish(custody, ATTEMPT_END__OUTCOME__CHECKPOINTED);
}
