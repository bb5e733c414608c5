/* Where a job runs, and how it ended. */
#include <string.h>
#include <sys/wait.h>

#include "cli/job_waiting.h"
#include "cli/why/story.h"
#include "common/job_state.h"
#include "common/units.h"

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

static struct phrase time_used(const struct story *story)
{
    return phrase_duration((int64_t)job_seconds_used(story->row));
}

/* Besides its own user, only an admin may cancel a job. */
static struct phrase canceller(const struct story *story)
{
    const Submission *submission = story->job->submission;
    if (!story->status->has_cancelled_by)
        return phrase_format("the scheduler");
    if (story->status->cancelled_by == submission->uid)
        return phrase_format("%s", submission->user);
    if (story->status->cancelled_by == 0)
        return phrase_format("an admin (root)");
    return phrase_format("an admin (uid %u)", story->status->cancelled_by);
}

static void tell_cut_limit(struct story *story)
{
    const JobRequest *request = story->request;
    uint32_t limit_s = story->status->time_limit_s;
    bool is_cut = limit_s && (!request->time_limit_s || limit_s < request->time_limit_s);
    if (request->has_time_min_s && request->has_time_limit_s && is_cut)
        say(story, "Its limit was cut to %s, as its --time-min allows.",
            phrase_duration(limit_s).text);
}

static void tell_time_left(struct story *story)
{
    if (!story->status->time_limit_s) {
        say(story, "It has run for %s, and has no time limit.", time_used(story).text);
        return;
    }
    say(story, "It has run for %s, and reaches its time limit at %s.", time_used(story).text,
        phrase_instant(job_end_ms(story->row), story->now).text);
    tell_cut_limit(story);
}

void tell_running(struct story *story)
{
    const JobStatus *status = story->status;
    autofree char *nodes = job_node_list(status);
    autofree char *resources = story_resources(story);
    if (status->stop_cause == STOP_CAUSE__CANCEL) {
        say(story, "%s was cancelled by %s, and is stopping on %s.", story->title,
            canceller(story).text, nodes);
    } else if (status->state == JOB_STATE__COMPLETING) {
        say(story, "%s is stopping on %s%s.", story->title, nodes,
            status->stop_cause == STOP_CAUSE__RESTART ? ", to start again from the top" : "");
    } else if (status->state == JOB_STATE__DISPLACED) {
        say(story, "%s is making way on %s for a job that has the first claim there.", story->title,
            nodes);
    } else if (status->is_suspended) {
        say(story, "%s is frozen on %s, since an admin has suspended it.", story->title, nodes);
        say(story, "It keeps its memory, and goes on after scontrol resume.");
    } else if (status->state == JOB_STATE__FROZEN) {
        say(story, "%s was frozen on %s at %s, for a job that has the first claim there.",
            story->title, nodes, phrase_instant(status->preempt_time, story->now).text);
        say_note(story);
        say(story, "It keeps its memory, and goes on when its CPUs are free again.");
    } else {
        say(story, "%s is %s on %s in partition %s, with %s.", story->title,
            status->image ? "resuming from its checkpoint" : "running", nodes, status->partition,
            resources);
        tell_time_left(story);
    }
}

/* "at 16:00:00 (1 hour ago), after running for 5 minutes on n1". The caller frees it. */
static char *circumstances(const struct story *story)
{
    const JobStatus *status = story->status;
    struct phrase when = phrase_instant(status->end_time, story->now);
    autofree char *nodes = job_node_list(status);
    if (!status->start_time)
        return xasprintf("at %s, before it %s", when.text,
                         status->restarts ? "could start again" : "started");
    return xasprintf("at %s, after running for %s%s%s", when.text, time_used(story).text,
                     !*nodes                  ? ""
                     : status->n_attempts > 1 ? ", last on "
                                              : " on ",
                     nodes);
}

static void tell_end(struct story *story, const char *what)
{
    autofree char *when = circumstances(story);
    say(story, "%s %s %s.", story->title, what, when);
}

static struct phrase signal_name(int number)
{
    if (!sigabbrev_np(number))
        return phrase_format("signal %d", number);
    return phrase_format("SIG%s (%s)", sigabbrev_np(number), sigdescr_np(number));
}

static void tell_wait_status(struct story *story)
{
    const char *what = story->request->interactive ? "command" : "script";
    int status = story->status->wait_status;
    int code = WEXITSTATUS(status);
    if (WIFSIGNALED(status))
        say(story, "Its %s was killed by %s.", what, signal_name(WTERMSIG(status)).text);
    else if (code == EXIT_NOT_FOUND || code == EXIT_CANNOT_EXECUTE)
        say(story, "Its %s exited with code %d, by which a shell says that a command %s.", what,
            code, code == EXIT_NOT_FOUND ? "was not found" : "could not be executed");
    else if (code > EXIT_SIGNAL_BASE && sigabbrev_np(code - EXIT_SIGNAL_BASE))
        say(story, "Its %s exited with code %d, by which a shell says that a command died of %s.",
            what, code, signal_name(code - EXIT_SIGNAL_BASE).text);
    else
        say(story, "Its %s exited with code %d.", what, code);
}

static void tell_failure(struct story *story)
{
    const JobStatus *status = story->status;
    if (!status->wait_status || (status->note && !status->run_ms)) {
        say(story, "%s failed at %s, because it could not be started.", story->title,
            phrase_instant(status->end_time, story->now).text);
        say_note(story);
        return;
    }
    tell_end(story, "failed");
    tell_wait_status(story);
}

static void tell_cancellation(struct story *story)
{
    struct phrase when = phrase_instant(story->status->end_time, story->now);
    if (job_died_with_dependency(story->job)) {
        tell_failed_dependencies(story, phrase_format("was cancelled at %s", when.text).text);
        story->has_told_note = true;
    } else {
        tell_end(story, phrase_format("was cancelled by %s", canceller(story).text).text);
    }
}

static void tell_timeout(struct story *story)
{
    struct phrase limit = phrase_duration(story->status->time_limit_s);
    tell_end(story, phrase_format("reached its time limit of %s", limit.text).text);
    tell_cut_limit(story);
    if (story->request->interactive || story->request->resumes_at_limit)
        say(story, "Ask for more with --time.");
    else
        say(story, "Ask for more with --time, or let it carry on with --resume-at-limit.");
}

static void tell_missed_deadline(struct story *story)
{
    say(story, "%s was given up at %s, since it could no longer end by its deadline, %s.",
        story->title, phrase_instant(story->status->end_time, story->now).text,
        phrase_instant(story->request->deadline, story->now).text);
    story->has_told_note = true;
}

static void tell_loss(struct story *story, const char *what)
{
    tell_end(story, what);
    say_note(story);
    if (!story->request->requeue && !story->request->interactive)
        say(story, "Its --no-requeue kept it from starting again.");
}

static void tell_memory(struct story *story)
{
    const JobStatus *status = story->status;
    uint64_t mib = 0;
    for (size_t i = 0; i < status->n_shares; i++)
        mib = status->shares[i]->memory_mib > mib ? status->shares[i]->memory_mib : mib;
    if (mib && status->peak_memory_bytes)
        say(story, "At its peak it used %s of its %s of memory%s.",
            phrase_bytes(status->peak_memory_bytes).text, format_size(mib).text,
            status->n_shares > 1 ? " on one node" : "");
}

void tell_ending(struct story *story)
{
    switch (story->status->state) {
    case JOB_STATE__COMPLETED:
        tell_end(story, "completed");
        break;
    case JOB_STATE__CANCELLED:
        tell_cancellation(story);
        break;
    case JOB_STATE__TIMEOUT:
        tell_timeout(story);
        break;
    case JOB_STATE__OUT_OF_MEMORY:
        tell_end(story, "ran out of memory");
        say_note(story);
        say(story, "Ask for more with --mem or --mem-per-cpu.");
        break;
    case JOB_STATE__PREEMPTED:
        tell_loss(story, "was preempted");
        break;
    case JOB_STATE__NODE_FAIL:
        tell_loss(story, "lost a node");
        break;
    case JOB_STATE__DEADLINE:
        tell_missed_deadline(story);
        break;
    default:
        tell_failure(story);
    }
    tell_memory(story);
}
