/* Why a job waits, and for how long. */
#include <inttypes.h>
#include <string.h>

#include "cli/job_waiting.h"
#include "cli/why/story.h"
#include "common/job_state.h"
#include "common/units.h"

static const Obstacle *obstacle_of(const struct story *story)
{
    static const Obstacle none = OBSTACLE__INIT;
    return story->job->obstacle ?: &none;
}

static const char *start_verb(const struct story *story)
{
    return job_is_parked(story->status) ? "resume" : "start";
}

/* The caller frees it. */
static char *partitions_of(const struct story *story)
{
    const Submission *submission = story->job->submission;
    if (story->job->obstacle)
        return xasprintf("partition %s", story->job->obstacle->partition);
    struct words names = { submission->partitions, submission->n_partitions };
    autofree char *list = phrase_list(&names, "and");
    return xasprintf("partition%s %s", names.count > 1 ? "s" : "", list);
}

static void tell_user_hold(struct story *story)
{
    say(story, "%s is held by its user.", story_subject(story));
    say(story, "\"scontrol release %s\" lets it %s.", story->id, start_verb(story));
}

static void tell_admin_hold(struct story *story)
{
    say(story, "%s is held by an admin, and only an admin can release it.", story_subject(story));
}

static void tell_doom(struct story *story)
{
    tell_failed_dependencies(story, "will never start");
    say(story, "\"scancel %s\" removes it; --kill-on-invalid-dep=yes would have done so.",
        story->id);
}

static void tell_begin_time(struct story *story)
{
    say(story, "%s may not start before %s, because of its --begin.", story_subject(story),
        phrase_instant(story->request->begin_time, story->now).text);
}

static void tell_throttle(struct story *story)
{
    say(story, "%s is waiting because its array may run only %s at a time (--array with %%%u).",
        story_subject(story), phrase_count(story->request->array_throttle, "task").text,
        story->request->array_throttle);
}

static void tell_partition_down(struct story *story)
{
    autofree char *partitions = partitions_of(story);
    say(story, "%s is waiting for an admin to bring %s up.", story_subject(story), partitions);
}

static void tell_partition_config(struct story *story)
{
    autofree char *partitions = partitions_of(story);
    say(story, "%s can no longer run in %s, since the site's configuration has changed.",
        story_subject(story), partitions);
    say(story, "Submit it again, and the error will name the limit that it passes.");
}

static void tell_invalid_qos(struct story *story)
{
    say(story, "%s can no longer use the QOS %s, since the site's configuration has changed.",
        story_subject(story), job_shown_qos(story->job->submission));
    say(story, "Cancel it, and submit it again with another --qos.");
}

static void tell_image_out_of_reach(struct story *story)
{
    const ImageRef *image = story->status->image;
    say(story, "%s is waiting for a node that is down, since its checkpoint lies on %s.",
        story_subject(story), image ? image->node : "that node");
    say(story, "\"scontrol requeue %s\" gives the checkpoint up, and starts it from the top.",
        story->id);
}

static void tell_holders(struct story *story)
{
    const Obstacle *obstacle = obstacle_of(story);
    for (size_t i = 0; i < obstacle->n_holders && i < MOST_NAMED; i++)
        tell_of_job(story, obstacle->holders[i]);
}

static void tell_yielding(struct story *story)
{
    const Obstacle *obstacle = obstacle_of(story);
    if (!obstacle->has_yields_to)
        return;
    say(story, "There is room for it now, but it would delay %s.",
        other_job_name(story, obstacle->yields_to).text);
    tell_of_job(story, obstacle->yields_to);
    if (!obstacle->gap_s || job_is_parked(story->status))
        return;
    if (obstacle->gap_s == UINT32_MAX) /* The gap has no known end. */
        say(story, "With any time limit (--time) it would start now.");
    else
        say(story,
            "With a time limit of at most %s it would start now; --time-min lets a job take such "
            "a gap.",
            phrase_duration(obstacle->gap_s).text);
}

/* What holds it back besides its reason. */
static void tell_the_rest(struct story *story)
{
    const Obstacle *obstacle = obstacle_of(story);
    tell_yielding(story);
    if (obstacle->waits_for_owners)
        say(story, "It cannot fit until jobs end that have the first claim on those nodes.");
    tell_holders(story);
    if (obstacle->absent_nodes)
        say(story, "Some of the nodes that it could use are down or drained: %s.",
            obstacle->absent_nodes);
}

static struct phrase jobs_ahead(const Obstacle *obstacle)
{
    if (!obstacle->jobs_ahead)
        return phrase_format("other jobs");
    return phrase_format("%s%s", obstacle->has_more_ahead ? "more than " : "",
                         phrase_count(obstacle->jobs_ahead, "other job").text);
}

static void tell_priority(struct story *story)
{
    autofree char *partitions = partitions_of(story);
    say(story, "%s is waiting behind %s for the nodes of %s.", story_subject(story),
        jobs_ahead(obstacle_of(story)).text, partitions);
    tell_the_rest(story);
    if (story->request->nice > 0)
        say(story, "Its --nice takes %d off its priority.", story->request->nice);
}

static void tell_resources(struct story *story)
{
    autofree char *partitions = partitions_of(story);
    autofree char *resources = story_resources(story);
    uint64_t count = job_totals(story->job).nodes;
    say(story, "%s is waiting for room in %s: it needs %s on %s.", story_subject(story), partitions,
        resources, phrase_count(count, story->request->exclusive ? "whole node" : "node").text);
    if (story->request->required_nodes)
        say(story, "Its --nodelist ties it to %s.", story->request->required_nodes);
    if (obstacle_of(story)->jobs_ahead)
        say(story, "It is behind %s for some of the same nodes.",
            jobs_ahead(obstacle_of(story)).text);
    tell_the_rest(story);
}

static void tell_absent_nodes(struct story *story)
{
    const char *nodes = obstacle_of(story)->absent_nodes;
    say(story, "%s is waiting for nodes that are down or drained%s%s.", story_subject(story),
        nodes ? ": " : "", nodes ?: "");
    say(story, "\"sinfo -R\" gives the reasons.");
}

static struct phrase amount_of(const char *resource, uint64_t count)
{
    static const char *const nouns[][2] = {
        { "cpu", "CPU" },
        { "gres/gpu", "GPU" },
        { "node", "node" },
        { "jobs", "running job" },
    };
    if (strcmp(resource, "mem") == 0)
        return phrase_format("%s of memory", format_size(count).text);
    for (size_t i = 0; i < ARRAY_LENGTH(nouns); i++)
        if (strcmp(resource, nouns[i][0]) == 0)
            return phrase_count(count, nouns[i][1]);
    return phrase_format("%" PRIu64 " of %s", count, resource);
}

static void tell_qos_limit(struct story *story)
{
    const char *qos = job_shown_qos(story->job->submission);
    const QosLimit *limit = obstacle_of(story)->limit;
    if (!limit) {
        say(story, "%s is waiting because the QOS %s is at its limit.", story_subject(story), qos);
        return;
    }
    say(story, "%s is waiting because the QOS %s is limited to %s in all.", story_subject(story),
        qos, amount_of(limit->resource, limit->limit).text);
    if (strcmp(limit->resource, "jobs") != 0)
        say(story, "That QOS has %s in use, and this job needs %s.",
            amount_of(limit->resource, limit->used).text,
            amount_of(limit->resource, limit->needed).text);
    tell_holders(story);
}

/* For a parked job, whose reason does not say. */
static void tell_obstacle(struct story *story)
{
    const Obstacle *obstacle = obstacle_of(story);
    if (obstacle->limit)
        tell_qos_limit(story);
    else if (obstacle->has_yields_to)
        tell_priority(story);
    else
        tell_resources(story);
}

/* A reason stands for all that begin with it. */
static const struct cause {
    const char *reason;
    void (*tell)(struct story *story);
    bool is_in_line;
} causes[] = {
    { "JobHeldUser", .tell = tell_user_hold },
    { "JobHeldAdmin", .tell = tell_admin_hold },
    { "DependencyNeverSatisfied", .tell = tell_doom },
    { "Dependency", .tell = tell_dependencies },
    { "BeginTime", .tell = tell_begin_time },
    { "JobArrayTaskLimit", .tell = tell_throttle },
    { "PartitionDown", .tell = tell_partition_down },
    { "PartitionConfig", .tell = tell_partition_config },
    { "InvalidQOS", .tell = tell_invalid_qos },
    { "CheckpointNodeDown", .tell = tell_image_out_of_reach },
    { "ReqNodeNotAvail", .tell = tell_absent_nodes },
    { "Checkpointed", .tell = tell_obstacle, .is_in_line = true },
    { "Priority", .tell = tell_priority, .is_in_line = true },
    { "Resources", .tell = tell_resources, .is_in_line = true },
    { "QOSGrp", .tell = tell_qos_limit, .is_in_line = true },
};

static const struct cause *find_cause(const char *reason)
{
    for (size_t i = 0; reason && i < ARRAY_LENGTH(causes); i++)
        if (strncmp(reason, causes[i].reason, strlen(causes[i].reason)) == 0)
            return &causes[i];
    return NULL;
}

static void tell_parking(struct story *story)
{
    const ImageRef *image = story->status->image;
    say(story, "%s was checkpointed after running for %s, and will resume where it stopped.",
        story_subject(story), phrase_duration((int64_t)job_seconds_used(story->row)).text);
    autofree char *nodes = job_node_list(story->status);
    if (image->is_anchored)
        say(story, "It can resume only on %s, where it ran.", nodes);
    else if (image->stranded)
        say(story, "It can resume only on %s, where its checkpoint lies.", image->node);
    else if (image->only_host)
        say(story, "It can resume only on the host %s, since it has files on that disk.",
            image->only_host);
}

static void tell_outlook(struct story *story, bool is_in_line)
{
    const JobInfo *job = story->job;
    const char *subject = story->row->tasks ? "The next of these tasks" : "It";
    if (job->has_expected_start && is_in_line)
        say(story, "%s is expected to %s at %s%s%s, if every job runs to its time limit.", subject,
            start_verb(story), phrase_instant(job->expected_start, story->now).text,
            job->expected_nodes ? " on " : "", job->expected_nodes ?: "");
    else if (is_in_line)
        say(story, "When it will %s cannot be estimated.", start_verb(story));
    else if (job->expected_start > story->request->begin_time)
        say(story, "It may not start before %s.",
            phrase_instant(job->expected_start, story->now).text);
    if (story->request->has_deadline)
        say(story, "It is given up once it can no longer end by its deadline, %s.",
            phrase_instant(story->request->deadline, story->now).text);
}

void tell_waiting(struct story *story)
{
    const struct cause *cause = find_cause(story->job->reason);
    if (job_is_parked(story->status))
        tell_parking(story);
    if (cause)
        cause->tell(story);
    else
        say(story, "%s is waiting (%s).", story_subject(story), job_reason(story->job));
    tell_outlook(story, cause && cause->is_in_line);
}
