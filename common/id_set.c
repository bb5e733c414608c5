#include "common/id_set.h"

#include <ctype.h>

#include "common/memory.h"

unsigned id_set_count(const struct id_set *set)
{
    unsigned count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        count += (unsigned)__builtin_popcountl(set->words[i]);
    return count;
}

void id_set_add_all(struct id_set *set, const struct id_set *more)
{
    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        set->words[i] |= more->words[i];
}

void id_set_remove_all(struct id_set *set, const struct id_set *unwanted)
{
    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        set->words[i] &= ~unwanted->words[i];
}

char *id_set_format(const struct id_set *set)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = xmemstream(&text, &length);
    const char *separator = "";
    for (uint32_t id = 0; id < ID_LIMIT; id++) {
        if (!id_set_has(set, id))
            continue;
        uint32_t first = id;
        while (id_set_has(set, id + 1))
            id++;
        fprintf(out, "%s%u", separator, first);
        if (id > first)
            fprintf(out, "-%u", id);
        separator = ",";
    }
    fclose(out);
    return text;
}

struct id_set id_set_parse(const char *text)
{
    struct id_set set = { 0 };
    for (char *end = NULL; isdigit((unsigned char)*text); text = end + (*end == ',')) {
        unsigned long id = strtoul(text, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : id;
        for (; id <= last && id < ID_LIMIT; id++)
            id_set_add(&set, (uint32_t)id);
    }
    return set;
}
