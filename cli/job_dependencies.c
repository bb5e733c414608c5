#include "cli/job_dependencies.h"

#include <ctype.h>
#include <string.h>

#include "cli/job_ids.h"
#include "common/dependency_text.h"
#include "common/message.h"
#include "common/task_set.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MAX_LISTED = 65536, /* So that 7_[0-3999999] is refused before it is written out. */
    MAX_DELAY_MINUTES = INT32_MAX / 60,
};

void dependency_list_clear(struct dependency_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct dependency_list){ 0 };
}

static int add(struct dependency_list *list, Dependency dependency, struct error *err)
{
    if (list->count == MAX_LISTED)
        return error_set(err, E2BIG, "there are too many; an array's id stands for all its tasks");
    list->items = xreallocarray(list->items, list->count + 1, sizeof(Dependency *));
    list->items[list->count] = xcalloc(1, sizeof dependency);
    *list->items[list->count++] = dependency;
    return 0;
}

static int add_tasks(struct dependency_list *list, Dependency dependency, const char *text,
                     struct error *err)
{
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    if (task_set_parse(text, &tasks, err) < 0)
        return -err->code;
    while (tasks.count > 0) {
        MESSAGE_SET(&dependency, array_task, task_set_take_first(&tasks));
        if (add(list, dependency, err) < 0)
            return -err->code;
    }
    return 0;
}

/* "7", "7_*", "7_3" or "7_[1-5]", and perhaps "+MINUTES". */
static int add_job(struct dependency_list *list, Dependency dependency, char *text,
                   struct error *err)
{
    char *delay = text;
    const char *id = strsep(&delay, "+");
    uint64_t minutes = 0;
    if (delay && dependency.kind != DEPENDENCY__KIND__AFTER)
        return error_set(err, EINVAL, "only \"after\" takes a delay, as in after:7+10");
    if (delay && parse_count(delay, 0, MAX_DELAY_MINUTES, &minutes, err) < 0)
        return error_prefix(err, "the minutes after +");
    if (minutes)
        MESSAGE_SET(&dependency, delay_s, (uint32_t)minutes * 60);

    autoids struct job_ids ids = { 0 };
    if (option_job_ids(id, &ids, err) < 0)
        return -err->code;
    MESSAGE_SET(&dependency, job, ids.items[0].id);
    const char *tasks = ids.items[0].tasks;
    return tasks ? add_tasks(list, dependency, tasks, err) : add(list, dependency, err);
}

static int find_kind(const char *name, Dependency__Kind *kind, struct error *err)
{
    struct spelling spelling = { .typed = name };
    for (unsigned i = 0; dependency_kind_names[i]; i++) {
        if (strcasecmp(name, dependency_kind_names[i]) == 0) {
            *kind = i;
            return 0;
        }
        spelling_offer(&spelling, dependency_kind_names[i]);
    }
    if (spelling.nearest)
        return error_set(err, EINVAL, "unknown kind \"%s\"; did you mean %s?", name,
                         spelling.nearest);
    return error_set(err, EINVAL,
                     "unknown kind \"%s\"; give after, afterany, afterok, afternotok, aftercorr "
                     "or singleton",
                     name);
}

/* Ends *text at the first separator outside square brackets, as strsep() would at the first. */
static char *next_part(char **text, const char *separators)
{
    char *part = *text;
    char *end = part;
    for (; *end && !strchr(separators, *end); end++)
        if (*end == '[')
            end = strchr(end, ']') ?: end;
    *text = *end ? end + 1 : NULL;
    *end = '\0';
    return part;
}

/* "afterok:7:8", "singleton" or "7". */
static int add_clause(struct dependency_list *list, char *clause, struct error *err)
{
    Dependency dependency = DEPENDENCY__INIT;
    dependency.kind = DEPENDENCY__KIND__AFTERANY;
    if (!*clause)
        return error_set(err, EINVAL, "one of the dependencies is empty");
    if (!isdigit((unsigned char)*clause) &&
        find_kind(next_part(&clause, ":"), &dependency.kind, err) < 0)
        return -err->code;
    if (dependency.kind == DEPENDENCY__KIND__SINGLETON)
        return clause ? error_set(err, EINVAL, "singleton takes no job id; it goes by --job-name")
                      : add(list, dependency, err);

    const char *kind = dependency_kind_names[dependency.kind];
    do {
        char *job = clause ? next_part(&clause, ":") : "";
        if (!*job)
            return error_set(err, EINVAL, "a job id is missing after %s; write %s:7 or %s:7:8",
                             kind, kind, kind);
        if (add_job(list, dependency, job, err) < 0)
            return -err->code;
    } while (clause);
    return 0;
}

static int add_clauses(struct dependency_list *list, char *text, struct error *err)
{
    list->needs_one = strchr(text, '?') != NULL;
    while (text) {
        char *alternative = next_part(&text, "?");
        do {
            char *clause = next_part(&alternative, ",");
            if (alternative && list->needs_one)
                return error_set(err, EINVAL,
                                 "join them all by \",\" (each must be met) or all by \"?\" (one "
                                 "is enough)");
            if (add_clause(list, clause + strspn(clause, " "), err) < 0)
                return -err->code;
        } while (alternative);
    }
    return 0;
}

int job_parse_dependencies(const char *value, void *field, struct error *err)
{
    autofree char *text = xstrdup(value);
    dependency_list_clear(field);
    return !*text || strcmp(text, "0") == 0 ? 0 : add_clauses(field, text, err);
}
