#include "cli/sorter.h"

#include <string.h>

#include "cli/words.h"
#include "common/arena.h"

struct sort_key {
    const struct field *field;
    bool descending;
};

/* What a row has for one key. */
union sort_value {
    int64_t rank;
    const char *text;
};

struct sorter {
    struct sort_key *keys;
    size_t key_count;
    union sort_value *values; /* Each row's in turn. */
    size_t count, capacity;
    struct arena *texts;
};

struct sorter *sorter_new(const struct field *fields, const char *keys, struct error *err)
{
    autowords struct words names = { 0 };
    words_split(&names, keys);
    autofree struct sort_key *parsed = xcalloc(names.count, sizeof *parsed);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        parsed[i].descending = *name == '-';
        parsed[i].field = field_named(fields, name + (*name == '-' || *name == '+'), err);
        if (!parsed[i].field) {
            error_prefix(err, "cannot sort");
            return NULL;
        }
    }
    struct sorter *sorter = xcalloc(1, sizeof *sorter);
    *sorter = (struct sorter){ take_pointer(&parsed), names.count, .texts = arena_new() };
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    arena_free(sorter->texts);
    free(sorter->values);
    free(sorter->keys);
    free(sorter);
}

/* Neighbours mostly have the same text, and then share it. */
void sorter_add(struct sorter *sorter, const void *row)
{
    if (sorter->count == sorter->capacity) {
        sorter->capacity = 2 * sorter->capacity + 16;
        sorter->values = xreallocarray(sorter->values, sorter->capacity * sorter->key_count + 1,
                                       sizeof *sorter->values);
    }
    union sort_value *value = &sorter->values[sorter->count * sorter->key_count];
    struct cell cell = { 0 };
    for (size_t key = 0; key < sorter->key_count; key++, value++) {
        const struct field *field = sorter->keys[key].field;
        if (field->rank) {
            value->rank = field->rank(row);
            continue;
        }
        const char *text = field_value(field, row, &cell) ?: "";
        const char *above = sorter->count ? (value - sorter->key_count)->text : NULL;
        value->text =
            above && strcmp(above, text) == 0 ? above : arena_copy_text(sorter->texts, text);
    }
    cell_clear(&cell);
    sorter->count++;
}

void sorter_forget_rows(struct sorter *sorter)
{
    sorter->count = 0;
}

static int compare_indexes(const void *left, const void *right, void *context)
{
    const struct sorter *sorter = context;
    size_t first = *(const size_t *)left, second = *(const size_t *)right;
    const union sort_value *a = &sorter->values[first * sorter->key_count];
    const union sort_value *b = &sorter->values[second * sorter->key_count];
    for (size_t i = 0; i < sorter->key_count; i++) {
        int result = 0;
        if (sorter->keys[i].field->rank)
            result = (a[i].rank > b[i].rank) - (a[i].rank < b[i].rank);
        else if (a[i].text != b[i].text)
            result = strverscmp(a[i].text, b[i].text);
        if (result != 0)
            return sorter->keys[i].descending ? -result : result;
    }
    return (first > second) - (first < second);
}

size_t *sorter_order(const struct sorter *sorter)
{
    size_t *indexes = xcalloc(sorter->count, sizeof *indexes);
    for (size_t i = 0; i < sorter->count; i++)
        indexes[i] = i;
    qsort_r(indexes, sorter->count, sizeof *indexes, compare_indexes, (void *)sorter);
    return indexes;
}

int table_sort(const struct field *fields, const char *keys, void *rows, size_t count, size_t size,
               int (*tie_break)(const void *, const void *), struct error *err)
{
    struct sorter *sorter = sorter_new(fields, keys, err);
    if (!sorter)
        return -err->code;
    if (count > 1) {
        qsort(rows, count, size, tie_break);
        autofree char *unsorted = memcpy(xreallocarray(NULL, count, size), rows, count * size);
        for (size_t i = 0; i < count; i++)
            sorter_add(sorter, unsorted + i * size);
        autofree size_t *order = sorter_order(sorter);
        for (size_t i = 0; i < count; i++)
            memcpy((char *)rows + i * size, unsorted + order[i] * size, size);
    }
    sorter_free(sorter);
    return 0;
}
