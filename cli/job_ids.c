#include "cli/job_ids.h"

#include <string.h>

#include "common/task_set.h"
#include "common/units.h"

void job_ids_add(struct job_ids *ids, uint32_t id, const char *tasks)
{
    ids->items = xreallocarray(ids->items, ids->count + 1, sizeof *ids->items);
    ids->items[ids->count++] = (struct job_id){ id, tasks ? xstrdup(tasks) : NULL };
}

/* Takes off the brackets, and the throttle that squeue prints inside them. */
static char *bare_tasks(char *tasks)
{
    size_t length = strlen(tasks);
    if (length < 2 || tasks[0] != '[' || tasks[length - 1] != ']')
        return tasks;
    tasks[length - 1] = '\0';
    *strchrnul(tasks, '%') = '\0';
    return tasks + 1;
}

static bool are_tasks(const char *tasks, struct error *err)
{
    struct task_set set = { 0 };
    bool valid = task_set_parse(tasks, &set, err) == 0 && set.count > 0;
    task_set_clear(&set);
    return valid;
}

static int parse_id(const char *text, struct job_ids *ids, struct error *err)
{
    if (strchr(text, '.'))
        return error_set(err, ENOTSUP,
                         "Invalid job id %s: this command takes whole jobs, not steps", text);
    autofree char *number = xstrdup(text);
    char *tasks = strchr(number, '_');
    if (tasks) {
        *tasks++ = '\0';
        tasks = strcmp(tasks, "*") == 0 ? NULL : bare_tasks(tasks);
    }
    uint64_t id = 0;
    if (parse_count(number, 1, UINT32_MAX, &id, err) < 0 || (tasks && !are_tasks(tasks, err)))
        return error_set(err, EINVAL, "Invalid job id %s; write 7, 7_3 or 7_[1-5]", text);
    job_ids_add(ids, (uint32_t)id, tasks);
    return 0;
}

int option_job_ids(const char *value, void *field, struct error *err)
{
    autowords struct words texts = { 0 };
    if (option_words(value, &texts, err) < 0)
        return error_set(err, EINVAL, "a job id is empty");
    for (size_t i = 0; i < texts.count; i++)
        if (parse_id(texts.items[i], field, err) < 0)
            return -err->code;
    return 0;
}

int job_ids_parse(const struct words *operands, struct job_ids *ids, struct error *err)
{
    for (size_t i = 0; i < operands->count; i++)
        if (option_job_ids(operands->items[i], ids, err) < 0)
            return -err->code;
    return 0;
}

static int compare_ids(const void *a, const void *b)
{
    const struct job_id *left = a;
    const struct job_id *right = b;
    return (left->id > right->id) - (left->id < right->id);
}

void job_ids_merge(struct job_ids *ids)
{
    if (ids->count == 0)
        return;
    qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    struct job_id *last = ids->items;
    for (size_t i = 1; i < ids->count; i++) {
        if (ids->items[i].id != last->id) {
            *++last = ids->items[i];
            continue;
        }
        autofree char *some = last->tasks;
        autofree char *more = ids->items[i].tasks;
        last->tasks = some && more ? xasprintf("%s,%s", some, more) : NULL;
    }
    ids->count = (size_t)(last - ids->items) + 1;
}

const struct job_id *job_ids_find(const struct job_ids *ids, uint32_t id)
{
    struct job_id key = { .id = id };
    return ids->count ? bsearch(&key, ids->items, ids->count, sizeof key, compare_ids) : NULL;
}

char *job_id_format(const struct job_id *id)
{
    if (!id->tasks)
        return xasprintf("%u", id->id);
    return xasprintf(strpbrk(id->tasks, ",-") ? "%u_[%s]" : "%u_%s", id->id, id->tasks);
}

void job_ids_clear(struct job_ids *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        free(ids->items[i].tasks);
    free(ids->items);
    *ids = (struct job_ids){ 0 };
}
