#include "cli/slurm/gres_text.h"

#include <inttypes.h>
#include <string.h>

#include "cli/job_row.h"
#include "cli/words.h"

static char *key_of(const char *name, const char *type)
{
    return type ? xasprintf("%s:%s", name, type) : xstrdup(name);
}

static char *joined(const struct words *words)
{
    return words->count ? join_with_commas(words->items, words->count) : NULL;
}

char *gres_list_text(GresShare *const *entries, size_t count)
{
    autowords struct words items = { 0 };
    for (size_t i = 0; i < count; i++) {
        autofree char *key = key_of(entries[i]->name, entries[i]->type);
        words_take(&items, xasprintf("%s:%" PRIu64, key, entries[i]->count));
    }
    return joined(&items);
}

char *gres_request_text(const JobRequest *request, GresRequest__Per per)
{
    autowords struct words items = { 0 };
    for (size_t i = 0; i < request->n_gres; i++) {
        const GresRequest *want = request->gres[i];
        autofree char *key = key_of(want->name, want->type);
        if (want->per == per)
            words_take(&items, xasprintf("gres/%s%c%" PRIu64, key,
                                         per == GRES_REQUEST__PER__TASK ? '=' : ':', want->count));
    }
    return joined(&items);
}

/* Takes the key. */
static void add_under(struct gres_sums *sums, char *key, uint64_t count)
{
    for (size_t i = 0; i < sums->count; i++)
        if (strcmp(sums->items[i].key, key) == 0) {
            sums->items[i].count += count;
            free(key);
            return;
        }
    sums->items = xreallocarray(sums->items, sums->count + 1, sizeof *sums->items);
    sums->items[sums->count++] = (struct gres_sum){ key, count };
}

static void add(struct gres_sums *sums, const char *name, const char *type, uint64_t count)
{
    if (count)
        add_under(sums, key_of(name, NULL), count);
    if (count && type)
        add_under(sums, key_of(name, type), count);
}

void gres_sums_add(struct gres_sums *sums, GresShare *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add(sums, entries[i]->name, entries[i]->type, entries[i]->count);
}

void gres_sums_clear(struct gres_sums *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        free(sums->items[i].key);
    free(sums->items);
    *sums = (struct gres_sums){ 0 };
}

/* The accounts sort whole items, in which a key ends with "=". */
static int compare_sums(const void *left, const void *right, void *order)
{
    const char *a = ((const struct gres_sum *)left)->key,
               *b = ((const struct gres_sum *)right)->key;
    while (*a && *a == *b) {
        a++;
        b++;
    }
    int end = *(enum tres_order *)order == TRES_AS_ACCOUNTED ? '=' : '\0';
    return (*a ?: end) - (*b ?: end);
}

char *gres_sums_text(struct gres_sums *sums, enum tres_order order)
{
    if (sums->count == 0)
        return xstrdup("");
    qsort_r(sums->items, sums->count, sizeof *sums->items, compare_sums, &order);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < sums->count; i++)
        fprintf(stream, ",gres/%s=%" PRIu64, sums->items[i].key, sums->items[i].count);
    fclose(stream);
    return text;
}

uint64_t gres_requested_count(const JobInfo *job, const GresRequest *want)
{
    struct job_totals totals = job_totals(job);
    uint64_t times = want->per == GRES_REQUEST__PER__NODE   ? totals.nodes
                     : want->per == GRES_REQUEST__PER__TASK ? totals.tasks
                                                            : 1;
    return want->count * (times ?: 1);
}

struct gres_sums gres_requested(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    struct gres_sums sums = { 0 };
    for (size_t i = 0; i < request->n_gres; i++) {
        const GresRequest *want = request->gres[i];
        add(&sums, want->name, want->type, gres_requested_count(job, want));
    }
    return sums;
}

struct gres_sums gres_allocated(const JobInfo *job)
{
    struct gres_sums sums = { 0 };
    for (size_t i = 0; i < job->status->n_shares; i++)
        gres_sums_add(&sums, job->status->shares[i]->gres, job->status->shares[i]->n_gres);
    return sums;
}

char *gres_requested_text(const JobInfo *job, enum tres_order order)
{
    cleanup_with(gres_sums_clear) struct gres_sums sums = gres_requested(job);
    return gres_sums_text(&sums, order);
}

char *gres_allocated_text(const JobInfo *job, enum tres_order order)
{
    cleanup_with(gres_sums_clear) struct gres_sums sums = gres_allocated(job);
    return gres_sums_text(&sums, order);
}
