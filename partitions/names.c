#include "partitions/names.h"

#include <errno.h>
#include <string.h>

#include "partitions/values.h"

static unsigned hash_name(const void *name)
{
    unsigned hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)g_ascii_tolower(*letter);
    return hash;
}

static gboolean same_name(const void *left, const void *right)
{
    return g_ascii_strcasecmp(left, right) == 0;
}

GHashTable *names_new(void)
{
    return g_hash_table_new(hash_name, same_name);
}

static int check_new(GHashTable *names, const char *kind, const char *name, struct error *err)
{
    if (strcmp(name, "DEFAULT") == 0)
        return error_set(err, EINVAL,
                         "DEFAULT sets defaults only for nodes and partitions; give each %s its "
                         "own settings",
                         kind);
    const struct setting *earlier = g_hash_table_lookup(names, name);
    if (earlier)
        return error_set(err, EEXIST, "%s %s is already defined at %s:%u; keep one", kind, name,
                         earlier->origin.file, earlier->origin.line);
    return name_check(name, err);
}

int names_define(GHashTable *names, const char *kind, const struct setting *name, struct error *err)
{
    if (check_new(names, kind, name->value, err) < 0)
        return error_in(err, name);
    g_hash_table_insert(names, (void *)name->value, (void *)name);
    return 0;
}

void names_offer(GHashTable *names, struct spelling *spelling)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name = NULL; g_hash_table_iter_next(&each, &name, NULL);)
        spelling_offer(spelling, name);
}
