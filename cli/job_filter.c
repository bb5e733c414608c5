/* The options that fill in a struct job_filter. */
#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "cli/job_list.h"
#include "common/text.h"
#include "common/units.h"

static int find_user(const char *name, uint32_t *uid, struct error *err)
{
    const struct passwd *user = getpwnam(name);
    uint64_t number = user ? user->pw_uid : 0;
    if (!user && parse_count(name, 0, UINT32_MAX - 1, &number, err) < 0)
        return error_set(err, ENOENT, "Invalid user: %s", name);
    *uid = (uint32_t)number;
    return 0;
}

static int find_group(const char *name, uint32_t *gid, struct error *err)
{
    const struct group *group = getgrnam(name);
    uint64_t number = group ? group->gr_gid : 0;
    if (!group && parse_count(name, 0, UINT32_MAX - 1, &number, err) < 0)
        return error_set(err, ENOENT, "Invalid group: %s", name);
    *gid = (uint32_t)number;
    return 0;
}

static int add_ids(const char *list, int (*find)(const char *, uint32_t *, struct error *),
                   struct uids *ids, struct error *err)
{
    autowords struct words names = { 0 };
    if (option_words(list, &names, err) < 0)
        return -err->code;
    ids->items = xreallocarray(ids->items, ids->count + names.count, sizeof *ids->items);
    for (size_t i = 0; i < names.count; i++)
        if (find(names.items[i], &ids->items[ids->count + i], err) < 0)
            return -err->code;
    ids->count += names.count;
    return 0;
}

int option_more_users(const char *value, void *field, struct error *err)
{
    return add_ids(value, find_user, field, err);
}

int option_more_groups(const char *value, void *field, struct error *err)
{
    return add_ids(value, find_group, field, err);
}

int option_users(const char *value, void *field, struct error *err)
{
    ((struct uids *)field)->count = 0;
    return option_more_users(value, field, err);
}

int option_range(const char *value, void *field, struct error *err)
{
    const char *dash = strchrnul(value, '-');
    autofree char *first = xstrndup(value, (size_t)(dash - value));
    struct range range = { 0 };
    if (parse_count(first, 0, UINT32_MAX, &range.least, err) < 0 ||
        parse_count(*dash ? dash + 1 : first, range.least ?: 1, UINT32_MAX, &range.most, err) < 0)
        return -err->code;
    *(struct range *)field = range;
    return 0;
}

int option_me(const char *value, void *field, struct error *err)
{
    struct uids *users = field;
    users->items = xreallocarray(users->items, 1, sizeof *users->items);
    users->items[0] = geteuid();
    users->count = 1;
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int option_nodes(const char *value, void *field, struct error *err)
{
    struct hostlist *nodes = field;
    hostlist_clear(nodes);
    if (hostlist_expand(value, nodes, err) < 0)
        return -err->code;
    if (nodes->count == 0)
        return error_set(err, EINVAL, "the list is empty");
    qsort(nodes->names, nodes->count, sizeof(char *), compare_names);
    return 0;
}

bool nodes_contain(const struct hostlist *nodes, const char *name)
{
    return nodes->count && bsearch(&name, nodes->names, nodes->count, sizeof name, compare_names);
}

static int add_state(const char *name, uint32_t *states, struct error *err)
{
    if (strcasecmp(name, "all") == 0) {
        *states = UINT32_MAX;
        return 0;
    }
    struct spelling spelling = { .typed = name };
    for (unsigned i = 0; shown_states[i].name; i++) {
        const struct shown_state *state = &shown_states[i];
        if (strcasecmp(name, state->name) == 0 || strcasecmp(name, state->code) == 0) {
            *states |= 1U << i;
            return 0;
        }
        spelling_offer(&spelling, state->name);
    }
    if (spelling.nearest)
        return error_set(err, EINVAL, "Invalid job state specified: %s; did you mean %s?", name,
                         spelling.nearest);
    return error_set(err, EINVAL,
                     "Invalid job state specified: %s; give a name or code such as PENDING or R",
                     name);
}

int option_more_states(const char *value, void *field, struct error *err)
{
    autowords struct words names = { 0 };
    if (option_words(value, &names, err) < 0)
        return -err->code;
    uint32_t states = 0;
    for (size_t i = 0; i < names.count; i++)
        if (add_state(names.items[i], &states, err) < 0)
            return -err->code;
    *(uint32_t *)field |= states;
    return 0;
}

int option_states(const char *value, void *field, struct error *err)
{
    *(uint32_t *)field = 0;
    return option_more_states(value, field, err);
}

void job_filter_clear(struct job_filter *filter)
{
    job_ids_clear(&filter->ids);
    free(filter->users.items);
    free(filter->groups.items);
    words_clear(&filter->partitions);
    words_clear(&filter->names);
    words_clear(&filter->accounts);
    words_clear(&filter->qos);
    words_clear(&filter->wckeys);
    words_clear(&filter->reasons);
    words_clear(&filter->constraints);
    hostlist_clear(&filter->nodes);
    *filter = (struct job_filter){ 0 };
}
