#include "common/hostlist.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

#define SEPARATORS ", \t\r\n"
#define DIGITS "0123456789"

enum {
    MAX_NAME_BYTES = 255,
    MAX_LIST_BYTES = 32 << 20, /* Of all the names together. */
    MAX_DIGITS = 18,
};

/* "7" or "08-12". Its numbers are padded to the width of the first. */
struct range {
    uint64_t low, high;
    int width;
};

/* What one pattern, such as "r[1-2]n[1-3]", expands to. */
struct extent {
    uint64_t names; /* Stops a little above the limit. */
    size_t longest;
};

static uint64_t capped(uint64_t names)
{
    return names > MAX_HOSTLIST_NAMES ? MAX_HOSTLIST_NAMES + 1 : names;
}

static int digit_count(uint64_t number, int width)
{
    int count = 1;
    for (; number >= 10; number /= 10)
        count++;
    return count > width ? count : width;
}

/* Returns how many digits it took, or 0. */
static int take_number(const char **cursor, uint64_t *number)
{
    size_t length = strspn(*cursor, DIGITS);
    if (length == 0 || length > MAX_DIGITS)
        return 0;
    *number = strtoull(*cursor, NULL, 10);
    *cursor += length;
    return (int)length;
}

static bool take_range(const char **cursor, struct range *range)
{
    *range = (struct range){ 0 };
    range->width = take_number(cursor, &range->low);
    range->high = range->low;
    if (range->width == 0 || **cursor != '-')
        return range->width > 0;
    ++*cursor;
    return take_number(cursor, &range->high) > 0;
}

/* Moves from a "[" to just past its "]". */
static int measure_brackets(const char **cursor, struct extent *pattern, struct error *err)
{
    uint64_t numbers = 0;
    int longest = 0;
    do {
        ++*cursor;
        struct range range;
        bool valid = take_range(cursor, &range);
        if (**cursor == '\0')
            return error_set(err, EINVAL, "a \"[\" is not closed");
        if (!valid || (**cursor != ',' && **cursor != ']'))
            return error_set(err, EINVAL, "brackets take numbers and ranges, as in n[1-4,7]");
        if (range.high < range.low)
            return error_set(err, EINVAL,
                             "the range %" PRIu64 "-%" PRIu64 " descends; put the low end first",
                             range.low, range.high);
        numbers = capped(numbers + range.high - range.low + 1);
        if (digit_count(range.high, range.width) > longest)
            longest = digit_count(range.high, range.width);
    } while (**cursor == ',');
    ++*cursor;
    pattern->names = capped(pattern->names * numbers);
    pattern->longest += (size_t)longest;
    return 0;
}

static int measure_pattern(const char **cursor, struct extent *pattern, struct error *err)
{
    *pattern = (struct extent){ .names = 1 };
    for (;;) {
        size_t literal = strcspn(*cursor, SEPARATORS "[]");
        pattern->longest += literal;
        *cursor += literal;
        if (**cursor == ']')
            return error_set(err, EINVAL, "a \"]\" has no \"[\" before it");
        if (**cursor != '[')
            return 0;
        if (measure_brackets(cursor, pattern, err) < 0)
            return -err->code;
    }
}

/* Checks the whole text before anything is allocated for it. */
static int measure_list(const char *text, size_t *count, struct error *err)
{
    uint64_t bytes = 0;
    while (*(text += strspn(text, SEPARATORS))) {
        struct extent pattern;
        if (measure_pattern(&text, &pattern, err) < 0)
            return -err->code;
        if (pattern.longest > MAX_NAME_BYTES)
            return error_set(err, EINVAL, "a name is longer than %d bytes", MAX_NAME_BYTES);
        *count += pattern.names;
        bytes += pattern.names * pattern.longest;
        if (*count > MAX_HOSTLIST_NAMES)
            return error_set(err, E2BIG, "it has more than %d names", MAX_HOSTLIST_NAMES);
        if (bytes > MAX_LIST_BYTES)
            return error_set(err, E2BIG, "its names take more than %d MiB", MAX_LIST_BYTES >> 20);
    }
    return 0;
}

/* Adds every name that starts with name[0..used) and goes on as the rest of a valid pattern says.
 * Returns the end of the pattern. */
static const char *expand_pattern(const char *rest, char name[MAX_NAME_BYTES + 1], size_t used,
                                  struct hostlist *list)
{
    size_t literal = strcspn(rest, SEPARATORS "[");
    memcpy(name + used, rest, literal);
    used += literal;
    rest += literal;
    if (*rest != '[') {
        list->names[list->count++] = xstrndup(name, used);
        return rest;
    }

    const char *after = strchr(rest, ']') + 1;
    const char *end = after;
    while (*rest++ != ']') {
        struct range range;
        take_range(&rest, &range);
        for (uint64_t number = range.low; number <= range.high; number++) {
            int length =
                snprintf(name + used, MAX_NAME_BYTES + 1 - used, "%0*" PRIu64, range.width, number);
            end = expand_pattern(after, name, used + (size_t)length, list);
        }
    }
    return end;
}

int hostlist_expand(const char *text, struct hostlist *out, struct error *err)
{
    size_t count = 0;
    if (measure_list(text, &count, err) < 0)
        return error_prefix(err, "bad host list \"%.80s\"", text);

    struct hostlist list = { .names = xcalloc(count, sizeof *list.names) };
    char name[MAX_NAME_BYTES + 1];
    while (*(text += strspn(text, SEPARATORS)))
        text = expand_pattern(text, name, 0, &list);
    *out = list;
    return 0;
}

void hostlist_clear(struct hostlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->names[i]);
    free(list->names);
    *list = (struct hostlist){ 0 };
}

/* The length of a name without the number that ends it. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    for (int i = 0; i < MAX_DIGITS && length > 0 && strchr(DIGITS, name[length - 1]); i++)
        length--;
    return length;
}

/* How many names, from the first, differ only in their final number. */
static size_t count_siblings(const char *const *names, size_t count, size_t stem)
{
    size_t siblings = 1;
    while (names[0][stem] && siblings < count && stem_length(names[siblings]) == stem &&
           names[siblings][stem] && memcmp(names[0], names[siblings], stem) == 0)
        siblings++;
    return siblings;
}

/* How many siblings, from the first, one range can stand for. */
static size_t count_consecutive(const char *const *names, size_t count, size_t stem)
{
    uint64_t low = strtoull(names[0] + stem, NULL, 10);
    int width = (int)strlen(names[0] + stem);
    size_t run = 1;
    while (run < count && strtoull(names[run] + stem, NULL, 10) == low + run &&
           (int)strlen(names[run] + stem) == digit_count(low + run, width))
        run++;
    return run;
}

static void print_siblings(FILE *stream, const char *const *names, size_t count, size_t stem)
{
    fprintf(stream, "%.*s", (int)stem, names[0]);
    for (size_t i = 0; i < count;) {
        size_t run = count_consecutive(names + i, count - i, stem);
        fprintf(stream, "%c%s", i == 0 ? '[' : ',', names[i] + stem);
        i += run;
        if (run > 1)
            fprintf(stream, "-%s", names[i - 1] + stem);
    }
    fputc(']', stream);
}

char *hostlist_compress(const char *const *names, size_t count)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < count;) {
        size_t stem = stem_length(names[i]);
        size_t siblings = count_siblings(names + i, count - i, stem);
        if (i > 0)
            fputc(',', stream);
        if (siblings > 1)
            print_siblings(stream, names + i, siblings, stem);
        else
            fputs(names[i], stream);
        i += siblings;
    }
    fclose(stream);
    return text;
}
