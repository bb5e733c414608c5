#include "executor/steps/id_set.h"

#include "common/memory.h"

unsigned id_set_count(const struct id_set *set)
{
    unsigned count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        count += (unsigned)__builtin_popcountl(set->words[i]);
    return count;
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
