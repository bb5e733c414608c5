#include "scheduler/core/namesakes.h"

#include <stdlib.h>

/* Users choose the names. It bears on nothing but the table's speed. */
static uint64_t secret_factor;

static unsigned hash_name(const void *argument)
{
    const struct submission *submission = argument;
    return (unsigned)((submission->name_hash + submission->uid) * (secret_factor | 1) >> 32);
}

static gboolean are_namesakes(const void *left, const void *right)
{
    const struct submission *a = left, *b = right;
    return a->uid == b->uid && a->name_hash == b->name_hash;
}

/* It has the oldest of each ring. */
GHashTable *namesakes_new(void)
{
    if (!secret_factor)
        arc4random_buf(&secret_factor, sizeof secret_factor);
    return g_hash_table_new(hash_name, are_namesakes);
}

void namesakes_add(struct core *core, struct submission *submission)
{
    struct submission *oldest = g_hash_table_lookup(core->namesakes, submission);
    if (!oldest) {
        submission->older = submission->younger = submission;
        g_hash_table_add(core->namesakes, submission);
        return;
    }
    /* Only at a restart may it be other than the youngest. */
    struct submission *older = oldest->older;
    if (submission->id < oldest->id)
        g_hash_table_add(core->namesakes, submission);
    else
        while (older->id > submission->id)
            older = older->older;
    submission->older = older;
    submission->younger = older->younger;
    submission->younger->older = submission;
    older->younger = submission;
}

struct submission *namesakes_remove(struct core *core, struct submission *submission)
{
    if (submission->younger == submission) {
        g_hash_table_remove(core->namesakes, submission);
        return NULL;
    }
    if (is_oldest_namesake(submission))
        g_hash_table_add(core->namesakes, submission->younger);
    submission->older->younger = submission->younger;
    submission->younger->older = submission->older;
    return g_hash_table_lookup(core->namesakes, submission);
}
