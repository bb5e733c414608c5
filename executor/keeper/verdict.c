#include "executor/keeper/verdict.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "common/units.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/anchor.h"
#include "executor/keeper/as_user.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

enum {
    END_FILE_BYTES = 4096
};

void announce(const struct custody *custody, const char *event, const char *cause)
{
    if (!is_first_node(custody))
        return;
    tell_user(custody->assignment, "*** JOB %u ON %s %s AT %s%s ***", status_of(custody)->id,
              custody->assignment->node, event, format_instant(wall_clock_ms()).text, cause);
}

bool was_out_of_memory(const struct custody *custody)
{
    const CgroupPaths *cgroup = custody->assignment->job_cgroup;
    return custody->was_out_of_memory ||
           (cgroup && cgroup->oom_file && cgroup_counter(cgroup->oom_file, "oom_kill"));
}

void finish(struct custody *custody, AttemptEnd__Outcome outcome)
{
    kill(-1, SIGKILL);
    const JobStatus *status = status_of(custody);
    /* On the other nodes a job never ends by itself. */
    bool ran_its_course = outcome == ATTEMPT_END__OUTCOME__EXITED ||
                          (!is_first_node(custody) && outcome == ATTEMPT_END__OUTCOME__STOPPED);
    if (ran_its_course && was_out_of_memory(custody)) {
        outcome = ATTEMPT_END__OUTCOME__OUT_OF_MEMORY;
        custody->end.note =
            xasprintf("it outgrew its %s of memory on node %s",
                      format_size(memory_mib_of(custody)).text, custody->assignment->node);
        tell_user(custody->assignment,
                  "error: job %u ran out of memory: %s, and the kernel killed a process "
                  "(oom_kill). Ask for more with --mem.",
                  status->id, custody->end.note);
    }
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = status->id;
    id.attempt = status->attempt;
    AttemptEnd end = custody->end;
    end.id = &id;
    end.outcome = outcome;
    if (custody->running_since) {
        MESSAGE_SET(&end, run_ms,
                    (custody->ran_until ?: steady_clock_ms()) - custody->running_since);
        MESSAGE_SET(&end, wait_status, custody->agent_has_ended ? custody->wait_status : SIGKILL);
    } else if (outcome == ATTEMPT_END__OUTCOME__LAUNCH_FAILED) {
        MESSAGE_SET(&end, wait_status, W_EXITCODE(1, 0));
    }
    ProtobufCBinaryData packed = message_pack(&end);
    if (fd_write_all(custody->end_fd, packed.data, packed.len) < 0)
        log_line("job %u: cannot record its end: %m", status->id);
    if (outcome == ATTEMPT_END__OUTCOME__CHECKPOINTED && custody->kept.count > 0) {
        sandbox_clear(custody->assignment);
        anchor_hold(&custody->link, custody->folder_fd, custody->kept);
    }
    _exit(0);
}

void fail_launch(struct custody *custody, const struct error *err)
{
    custody->end.note = xstrdup(err->message);
    tell_user(custody->assignment, "error: job %u could not start: %s", status_of(custody)->id,
              err->message);
    finish(custody, ATTEMPT_END__OUTCOME__LAUNCH_FAILED);
}

void explain_loss(struct custody *custody, const char *note)
{
    custody->end.note = xstrdup(note);
    log_line("job %u: %s", status_of(custody)->id, note);
    tell_user(custody->assignment, "job %u %s, because %s", status_of(custody)->id,
              custody->is_at_limit           ? "ends at its time limit"
              : request_of(custody)->requeue ? "starts again from the top"
                                             : "ends here (--no-requeue)",
              note);
}

static void explain_order(struct custody *custody, const Order *order)
{
    custody->is_at_limit = order->cause == STOP_CAUSE__TIME_IS_UP;
    if (custody->is_at_limit || order->cause == STOP_CAUSE__NONE_GIVEN)
        explain_loss(custody, order->why);
}

void fail_restore(struct custody *custody, const struct error *err)
{
    kill(-1, SIGKILL);
    autofree char *note =
        xasprintf("it could not be resumed from its checkpoint: %s", err->message);
    explain_loss(custody, note);
    finish(custody, ATTEMPT_END__OUTCOME__RESTORE_FAILED);
}

void fail_node(struct custody *custody, const struct error *err)
{
    custody->end.note =
        xasprintf("node %s could not start it: %s", custody->assignment->node, err->message);
    log_line("job %u: %s", status_of(custody)->id, custody->end.note);
    MESSAGE_SET(&custody->end, node_is_at_fault, true);
    finish(custody, ATTEMPT_END__OUTCOME__NEVER_RAN);
}

void announce_order(struct custody *custody, const Order *order)
{
    if (order->why && is_first_node(custody))
        explain_order(custody, order);
    if (order->cause == STOP_CAUSE__CANCEL)
        announce(custody, "CANCELLED", "");
    else if (order->cause == STOP_CAUSE__TIME_IS_UP)
        announce(custody, "CANCELLED", " DUE TO TIME LIMIT");
    else if (order->cause == STOP_CAUSE__RESTART)
        announce(custody, "CANCELLED", " DUE TO JOB REQUEUE");
    else
        announce(custody, "CANCELLED",
                 order->kind == ORDER__KIND__STOP ? "" : " DUE TO PREEMPTION");
}

int reserve_end(struct error *err)
{
    autoclose int fd = open(ATTEMPT_END_RESERVED, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 ||
        (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, END_FILE_BYTES) < 0 && errno != EOPNOTSUPP))
        return error_from_errno(err, "cannot write to the spool");
    return take_fd(&fd);
}
