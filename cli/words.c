#include "cli/words.h"

#include <string.h>

void words_take(struct words *words, char *word)
{
    /* The room doubles whenever the count reaches a power of two. */
    if ((words->count & (words->count - 1)) == 0)
        words->items = xreallocarray(words->items, 2 * words->count + 1, sizeof(char *));
    words->items[words->count++] = word;
}

void words_add(struct words *words, const char *word)
{
    words_take(words, xstrdup(word));
}

static size_t part_length(const char *list)
{
    size_t length = 0;
    for (bool bracketed = false; list[length] && (bracketed || list[length] != ','); length++)
        if (list[length] == '[' || list[length] == ']')
            bracketed = list[length] == '[';
    return length;
}

void words_split(struct words *words, const char *list)
{
    while (*(list += strspn(list, ", "))) {
        size_t length = part_length(list);
        while (list[length - 1] == ' ')
            length--;
        words_take(words, xstrndup(list, length));
        list += length;
    }
}

bool words_contain(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}

bool words_contain_in_any_case(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->items[i], word) == 0)
            return true;
    return false;
}

void words_clear(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){ 0 };
}

char *join_with_commas(char *const *items, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + 1;
    char *joined = xcalloc(size, 1);
    char *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(i ? stpcpy(end, ",") : end, items[i]);
    return joined;
}
