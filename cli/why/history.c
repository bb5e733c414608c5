/* How often a job has made way, been checkpointed and started again. */
#include <string.h>

#include "cli/slurm/attempts.h"
#include "cli/why/story.h"

static void tell_counts(struct story *story)
{
    const JobStatus *status = story->status;
    autowords struct words events = { 0 };
    if (status->displacements)
        words_take(&events, xasprintf("had to make way for other jobs %s",
                                      phrase_times(status->displacements).text));
    if (status->checkpoints)
        words_take(&events,
                   xasprintf("was checkpointed %s", phrase_times(status->checkpoints).text));
    if (status->restarts)
        words_take(&events, xasprintf("was requeued %s", phrase_times(status->restarts).text));
    autofree char *list = phrase_list(&events, "and");
    if (events.count > 0)
        say(story, "It %s.", list);
}

static void tell_attempt(struct story *story, const AttemptSummary *attempt)
{
    struct phrase end =
        attempt->end == ATTEMPT_SUMMARY__END__CHECKPOINTED
            ? phrase_format("left a checkpoint of %s", phrase_bytes(attempt->image_bytes).text)
            : phrase_format("was requeued");
    say(story, "Attempt %u ran on %s for %s, and %s at %s%s%s.", attempt->number, attempt->nodes,
        phrase_duration(attempt->run_ms / 1000).text, end.text,
        phrase_instant(attempt->end_time, story->now).text, attempt->note ? ": " : "",
        attempt->note ?: "");
    story->has_told_note |= attempt->note && strcmp(attempt->note, story->status->note ?: "") == 0;
}

void tell_history(struct story *story)
{
    const JobStatus *status = story->status;
    size_t count = status->n_attempts;
    while (count > 0 && !attempt_was_left(status->attempts[count - 1]))
        count--;
    size_t first = count > MOST_NAMED ? count - MOST_NAMED : 0;
    tell_counts(story);
    for (size_t i = first; i < count; i++)
        tell_attempt(story, status->attempts[i]);
    if (first > 0)
        say(story, "\"sacct -D -j %s\" lists the earlier attempts.", story->id);
    say_note(story);
}
