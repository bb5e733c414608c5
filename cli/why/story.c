#include "cli/why/story.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "cli/slurm/gres_text.h"
#include "common/text.h"
#include "common/units.h"

const char *story_subject(const struct story *story)
{
    return story->has_begun ? "It" : story->title;
}

void say(struct story *story, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    autofree char *sentence = xvasprintf(format, arguments);
    va_end(arguments);

    autofree char *printable = text_printable(sentence);
    *printable = (char)toupper((unsigned char)*printable);
    fprintf(story->stream, "%s\n", printable);
    story->has_begun = true;
}

void say_note(struct story *story)
{
    const char *note = story->status->note;
    if (note && *note && !story->has_told_note)
        say(story, "%s%s", note, note[strlen(note) - 1] == '.' ? "" : ".");
    story->has_told_note = true;
}

char *story_resources(const struct story *story)
{
    struct job_totals totals = job_totals(story->job);
    autowords struct words items = { 0 };
    words_add(&items, phrase_count(totals.cpus, "CPU").text);
    if (totals.memory_mib)
        words_take(&items, xasprintf("%s of memory", format_size(totals.memory_mib).text));
    for (size_t i = 0; i < story->request->n_gres; i++) {
        const GresRequest *want = story->request->gres[i];
        uint64_t count = gres_requested_count(story->job, want);
        const char *noun = strcmp(want->name, "gpu") != 0 ? want->name
                           : count == 1                   ? "GPU"
                                                          : "GPUs";
        if (count)
            words_take(&items, xasprintf("%" PRIu64 " %s%s%s", count, want->type ?: "",
                                         want->type ? " " : "", noun));
    }
    return phrase_list(&items, "and");
}
