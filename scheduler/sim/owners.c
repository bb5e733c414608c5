#include "scheduler/sim/owners.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MAX_FILE_BYTES = 16 << 20
};

static void owner_free(void *data)
{
    struct owner *owner = data;
    free(owner->name);
    g_ptr_array_unref(owner->partitions);
    free(owner);
}

static int refuse_owner(const struct site *site, const char *name, struct error *err)
{
    struct spelling spelling = { .typed = name };
    for (unsigned i = 0; i < site->partition_count; i++)
        for (char **owner = site->partitions[i].owners; *owner; owner++)
            spelling_offer(&spelling, *owner);
    autofree char *shown = text_printable(name);
    if (spelling.nearest)
        return error_set(err, ENOENT, "no partition has Owner=%s; did you mean \"%s\"?", shown,
                         spelling.nearest);
    return error_set(err, ENOENT, "no partition has Owner=%s", shown);
}

static int add_owner(GHashTable *owners, int group, const char *name, const struct site *site,
                     struct error *err)
{
    const struct owner *earlier = g_hash_table_lookup(owners, GINT_TO_POINTER(group));
    if (earlier)
        return error_set(err, EEXIST, "group %d already belongs to %s", group, earlier->name);
    struct owner *owner = xcalloc(1, sizeof *owner);
    *owner = (struct owner){ xstrdup(name), g_ptr_array_new_with_free_func(free) };
    g_hash_table_insert(owners, GINT_TO_POINTER(group), owner);
    for (unsigned i = 0; i < site->partition_count; i++)
        if (g_strv_contains((const char *const *)site->partitions[i].owners, name))
            g_ptr_array_add(owner->partitions, xstrdup(site->partitions[i].name));
    return owner->partitions->len ? 0 : refuse_owner(site, name, err);
}

static int take_line(GHashTable *owners, const char *pasted, const struct site *site,
                     struct error *err)
{
    autofree char *line = text_unpaste(pasted);
    *strchrnul(line, '#') = '\0';
    char *rest;
    const char *number = strtok_r(line, " \t", &rest);
    if (!number)
        return 0;
    const char *name = strtok_r(NULL, " \t", &rest);
    uint64_t group;
    if (!name || strtok_r(NULL, " \t", &rest) || parse_count(number, 0, INT32_MAX, &group, err) < 0)
        return error_set(err, EINVAL,
                         "a line is the number of a group in the trace and the name of its owner, "
                         "such as \"283 physics\"");
    return add_owner(owners, (int)group, name, site, err);
}

int owners_read(const char *path, const struct site *site, GHashTable **out, struct error *err)
{
    autofree char *text = NULL;
    size_t size;
    if (file_read(AT_FDCWD, path, MAX_FILE_BYTES, &text, &size, err) < 0)
        return -err->code;
    if (strlen(text) != size)
        return error_set(err, EINVAL, "%s is not ASCII or UTF-8 text", path);
    g_autoptr(GHashTable) owners = g_hash_table_new_full(NULL, NULL, NULL, owner_free);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (unsigned i = 0; lines[i]; i++)
        if (take_line(owners, lines[i], site, err) < 0)
            return error_prefix(err, "%s:%u", path, i + 1);
    *out = g_steal_pointer(&owners);
    return 0;
}
