#include "common/task_set.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"

enum {
    MAX_OVERLAPPING_TASKS = 4 * MAX_ARRAY_TASK, /* Bounds the work of merging ranges. */
    MAX_SPELLED_OUT = 64, /* A longer run keeps its step in a list, so that the text stays short. */
};

static uint32_t run_size(struct task_run run)
{
    return (run.last - run.first) / run.step + 1;
}

static bool run_contains(struct task_run run, uint32_t task)
{
    return task >= run.first && task <= run.last && (task - run.first) % run.step == 0;
}

static struct task_run single(uint32_t task)
{
    return (struct task_run){ .first = task, .last = task, .step = 1 };
}

/* The members from low to high. If there are none, first is above last. */
static struct task_run run_clip(struct task_run run, uint32_t low, uint32_t high)
{
    if (low > run.first)
        run.first += (low - run.first + run.step - 1) / run.step * run.step;
    if (high < run.first)
        run.last = high;
    else if (high < run.last)
        run.last = high - (high - run.first) % run.step;
    return run;
}

/* For a set under construction, whose capacity is the next power of two. */
static void push(struct task_set *set, struct task_run run)
{
    if ((set->count & (set->count - 1)) == 0)
        set->runs = xreallocarray(set->runs, set->count ? 2 * set->count : 1, sizeof run);
    set->runs[set->count++] = run;
}

static bool can_step_by(struct task_run run, uint32_t step)
{
    return run.first == run.last || run.step == step;
}

/* Adds a run, which may be empty, above all members. Evenly spaced members end up in one run. */
static void append(struct task_set *set, struct task_run run)
{
    if (run.first > run.last)
        return;
    if (set->count > 0) {
        struct task_run *top = &set->runs[set->count - 1];
        uint32_t gap = run.first - top->last;
        if (can_step_by(*top, gap) && can_step_by(run, gap)) {
            top->last = run.last;
            top->step = gap;
            return;
        }
    }
    push(set, run);
}

static int bad_syntax(struct error *err)
{
    return error_set(err, EINVAL, "write indexes and ranges, such as 0-99 or 1,3,10-20:2");
}

static int take_number(const char **cursor, uint32_t *number, struct error *err)
{
    if (**cursor < '0' || **cursor > '9')
        return bad_syntax(err);
    char *end = NULL;
    unsigned long long value = strtoull(*cursor, &end, 10);
    if (value > MAX_ARRAY_TASK)
        return error_set(err, ERANGE, "the highest possible index is %d", MAX_ARRAY_TASK);
    *number = (uint32_t)value;
    *cursor = end;
    return 0;
}

static bool take_character(const char **cursor, char wanted)
{
    if (**cursor != wanted)
        return false;
    ++*cursor;
    return true;
}

static int take_run(const char **cursor, struct task_run *out, struct error *err)
{
    struct task_run run = single(0);
    if (take_number(cursor, &run.first, err) < 0)
        return -err->code;
    run.last = run.first;
    if (take_character(cursor, '-') &&
        (take_number(cursor, &run.last, err) < 0 ||
         (take_character(cursor, ':') && take_number(cursor, &run.step, err) < 0)))
        return -err->code;
    if (run.last < run.first)
        return error_set(err, EINVAL,
                         "the range %" PRIu32 "-%" PRIu32 " descends; put the low end first",
                         run.first, run.last);
    if (run.step == 0)
        return error_set(err, EINVAL, "a step must be at least 1");
    run.last -= (run.last - run.first) % run.step;
    *out = run;
    return 0;
}

static int read_runs(const char *text, struct task_set *written, struct error *err)
{
    do {
        struct task_run run = single(0);
        if (take_run(&text, &run, err) < 0)
            return -err->code;
        push(written, run);
    } while (take_character(&text, ','));
    return *text ? bad_syntax(err) : 0;
}

static int compare_starts(const void *left, const void *right)
{
    const struct task_run *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int merge_overlapping(const struct task_set *sorted, struct task_set *out, struct error *err)
{
    uint64_t visits = 0;
    uint32_t highest = 0;
    for (size_t i = 0; i < sorted->count; i++) {
        visits += run_size(sorted->runs[i]);
        if (sorted->runs[i].last > highest)
            highest = sorted->runs[i].last;
    }
    if (visits > MAX_OVERLAPPING_TASKS)
        return error_set(err, E2BIG, "its ranges overlap too much; name each index once");

    autofree bool *member = xcalloc((size_t)highest + 1, sizeof *member);
    for (size_t i = 0; i < sorted->count; i++) {
        struct task_run run = sorted->runs[i];
        for (uint32_t task = run.first; task <= run.last; task += run.step)
            member[task] = true;
    }
    *out = (struct task_set){ 0 };
    for (uint32_t task = 0; task <= highest; task++)
        if (member[task])
            append(out, single(task));
    return 0;
}

static struct task_set joined_copy(const struct task_set *set)
{
    struct task_set copy = { 0 };
    for (size_t i = 0; i < set->count; i++)
        append(&copy, set->runs[i]);
    return copy;
}

static int merge(struct task_set *written, struct task_set *out, struct error *err)
{
    if (written->count > 1)
        qsort(written->runs, written->count, sizeof *written->runs, compare_starts);
    for (size_t i = 1; i < written->count; i++)
        if (written->runs[i].first <= written->runs[i - 1].last)
            return merge_overlapping(written, out, err);
    *out = joined_copy(written);
    return 0;
}

int task_set_parse(const char *text, struct task_set *out, struct error *err)
{
    cleanup_with(task_set_clear) struct task_set written = { 0 };
    if (read_runs(text, &written, err) < 0 || merge(&written, out, err) < 0)
        return error_prefix(err, "bad array indexes \"%.80s\"", text);
    return 0;
}

/* Slurm shows a step only for a whole set, and only if that is not small. */
static bool shows_step(const struct task_set *set, struct task_run run)
{
    if (set->count == 1)
        return run.last - run.first > 10 && run_size(run) > 5;
    return run_size(run) > MAX_SPELLED_OUT;
}

/* Like append(), but makes no new steps. */
static void append_piece(struct task_set *pieces, struct task_run run)
{
    struct task_run *top = pieces->count ? &pieces->runs[pieces->count - 1] : NULL;
    if (top && top->step == 1 && run.step == 1 && top->last + 1 == run.first)
        top->last = run.last;
    else
        push(pieces, run);
}

/* A run for each item of the text. */
static struct task_set pieces_of(const struct task_set *set)
{
    cleanup_with(task_set_clear) struct task_set joined = joined_copy(set);
    struct task_set pieces = { 0 };
    for (size_t i = 0; i < joined.count; i++) {
        struct task_run run = joined.runs[i];
        if (run.step == 1 || shows_step(&joined, run))
            append_piece(&pieces, run);
        else
            for (uint32_t task = run.first; task <= run.last; task += run.step)
                append_piece(&pieces, single(task));
    }
    return pieces;
}

char *task_set_format(const struct task_set *set)
{
    cleanup_with(task_set_clear) struct task_set pieces = pieces_of(set);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < pieces.count; i++) {
        struct task_run run = pieces.runs[i];
        fprintf(stream, "%s%" PRIu32, i > 0 ? "," : "", run.first);
        if (run.last > run.first)
            fprintf(stream, "-%" PRIu32, run.last);
        if (run.step > 1)
            fprintf(stream, ":%" PRIu32, run.step);
    }
    fclose(stream);
    return text;
}

void task_set_clear(struct task_set *set)
{
    if (set->runs)
        free(set->runs - set->spent);
    *set = (struct task_set){ 0 };
}

uint32_t task_set_size(const struct task_set *set)
{
    uint32_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += run_size(set->runs[i]);
    return size;
}

/* The index of the first run that ends at the task or above it; the count if there is none. */
static size_t first_run_reaching(const struct task_set *set, uint32_t task)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->runs[middle].last < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool task_set_contains(const struct task_set *set, uint32_t task)
{
    size_t i = first_run_reaching(set, task);
    return i < set->count && run_contains(set->runs[i], task);
}

uint32_t task_set_take_first(struct task_set *set)
{
    struct task_run *run = &set->runs[0];
    uint32_t task = run->first;
    if (run->first < run->last) {
        run->first += run->step;
    } else if (set->count == 1) {
        task_set_clear(set);
    } else {
        set->runs++;
        set->count--;
        set->spent++;
    }
    return task;
}

struct split {
    struct task_set kept, taken;
};

/* `part` lies within the bounds of `wanted`. */
static void split_part(struct task_run part, struct task_run wanted, struct split *split)
{
    if (part.step % wanted.step == 0) {
        append(run_contains(wanted, part.first) ? &split->taken : &split->kept, part);
        return;
    }
    for (uint32_t task = part.first; task <= part.last; task += part.step)
        append(run_contains(wanted, task) ? &split->taken : &split->kept, single(task));
}

static void split_run(struct task_run run, const struct task_set *wanted, struct split *split)
{
    uint32_t next = run.first;
    for (size_t i = first_run_reaching(wanted, run.first);
         i < wanted->count && wanted->runs[i].first <= run.last; i++) {
        struct task_run overlap = wanted->runs[i];
        if (overlap.first > next)
            append(&split->kept, run_clip(run, next, overlap.first - 1));
        split_part(run_clip(run, overlap.first, overlap.last), overlap, split);
        next = overlap.last + 1;
    }
    append(&split->kept, run_clip(run, next, run.last));
}

struct task_set task_set_extract(struct task_set *set, const struct task_set *wanted)
{
    struct split split = { 0 };
    for (size_t i = 0; i < set->count; i++)
        split_run(set->runs[i], wanted, &split);
    task_set_clear(set);
    *set = split.kept;
    return split.taken;
}
