/* The formats and sort keys that users write, read into columns. */
#include <ctype.h>
#include <string.h>

#include "cli/table.h"
#include "cli/words.h"
#include "common/arena.h"
#include "common/text.h"

enum {
    MAX_WIDTH = 1 << 16,
    DEFAULT_NAMED_WIDTH = 20
};

static const struct field *find_letter(const struct field *fields, char letter, struct error *err)
{
    for (const struct field *field = fields; letter && field->name; field++)
        if (field->letter == letter)
            return field;
    error_set(err, EINVAL, "there is no field %%%.1s; --help lists the fields", &letter);
    return NULL;
}

/* Case does not count. An abbreviation means the first field that it fits. */
static const struct field *find_name(const struct field *fields, const char *text, size_t length,
                                     struct error *err)
{
    autofree char *name = xstrndup(text, length);
    const struct field *abbreviated = NULL;
    for (const struct field *field = fields; length > 0 && field->name; field++) {
        if (strcasecmp(field->name, name) == 0)
            return field;
        if (!abbreviated && strncasecmp(field->name, name, length) == 0)
            abbreviated = field;
    }
    if (abbreviated)
        return abbreviated;

    struct spelling spelling = { .typed = name };
    for (const struct field *field = fields; field->name; field++)
        spelling_offer(&spelling, field->name);
    if (spelling.nearest)
        error_set(err, EINVAL, "there is no field \"%s\"; did you mean %s?", name,
                  spelling.nearest);
    else
        error_set(err, EINVAL, "there is no field \"%s\"; --help lists the fields", name);
    return NULL;
}

/* Reads any digits at *text, and steps past them. */
static int read_width(const char **text, size_t *width, struct error *err)
{
    for (*width = 0; isdigit((unsigned char)**text); ++*text) {
        *width = *width * 10 + (size_t)(**text - '0');
        if (*width > MAX_WIDTH)
            return error_set(err, EINVAL, "a column can be at most %d wide", MAX_WIDTH);
    }
    return 0;
}

static bool skip(const char **text, char character)
{
    bool found = **text == character;
    *text += found;
    return found;
}

static void add_column(struct table *table, struct column column)
{
    table->columns = xreallocarray(table->columns, table->count + 1, sizeof column);
    table->columns[table->count++] = column;
}

static int hand_over(struct table *table, struct table *out, struct error *err)
{
    if (table->count == 0 && !(table->prefix && *table->prefix))
        return error_set(err, EINVAL, "the format has no fields");
    *out = *table;
    *table = (struct table){ 0 };
    return 0;
}

/* The text up to the next field, with "%%" as "%". */
static char *read_literal(const char **format)
{
    char *literal = xcalloc(strlen(*format) + 1, 1);
    for (char *end = literal; **format && (**format != '%' || (*format)[1] == '%'); ++*format) {
        skip(format, '%');
        *end++ = **format;
    }
    return literal;
}

int table_parse_letters(const struct field *fields, const char *format, struct table *out,
                        struct error *err)
{
    autotable struct table table = { .absent = "(null)", .prefix = read_literal(&format) };
    while (skip(&format, '%')) {
        struct column column = { .right = skip(&format, '.') };
        if (read_width(&format, &column.width, err) < 0)
            return -err->code;
        if (!isalpha((unsigned char)*format))
            return error_set(err, EINVAL, "a field is written %%[.][WIDTH]LETTER, as in %%.10i");
        column.field = find_letter(fields, *format++, err);
        if (!column.field)
            return -err->code;
        column.suffix = read_literal(&format);
        add_column(&table, column);
    }
    return hand_over(&table, out, err);
}

int table_parse_names(const struct field *fields, const char *format, struct table *out,
                      struct error *err)
{
    autotable struct table table = { .absent = "(null)" };
    while (*(format += strspn(format, ", "))) {
        size_t length = strcspn(format, ":,");
        struct column column = { .field = find_name(fields, format, length, err),
                                 .width = DEFAULT_NAMED_WIDTH };
        if (!column.field)
            return -err->code;
        format += length;
        if (skip(&format, ':')) {
            column.right = skip(&format, '.');
            if (read_width(&format, &column.width, err) < 0)
                return -err->code;
        }
        column.suffix = xstrndup(format, strcspn(format, ","));
        format += strlen(column.suffix);
        add_column(&table, column);
    }
    return hand_over(&table, out, err);
}

int table_parse_report(const struct field *fields, const char *format, struct table *out,
                       struct error *err)
{
    autotable struct table table = { .absent = "", .marks_cuts = true, .ruled = true };
    while (*(format += strspn(format, ", "))) {
        size_t length = strcspn(format, "%, ");
        const struct field *field = find_name(fields, format, length, err);
        if (!field)
            return -err->code;
        format += length;
        struct column column = { field, (size_t)abs(field->width), field->width > 0, NULL };
        if (skip(&format, '%')) {
            column.right = !skip(&format, '-');
            if (read_width(&format, &column.width, err) < 0)
                return -err->code;
            if (!strchr(", ", *format))
                return error_set(err, EINVAL, "a width is written as in %s%%20", field->name);
        }
        column.suffix = xstrdup(" ");
        add_column(&table, column);
    }
    return hand_over(&table, out, err);
}

struct sort_key {
    const struct field *field;
    bool descending;
};

/* What a row has for one key. */
union sort_value {
    int64_t rank;
    const char *text;
};

struct sort_order {
    const struct sort_key *keys;
    size_t count;
    union sort_value *values; /* Each row's in turn. */
};

/* Each is worked out once. Neighbours mostly have the same text, and then share it. */
static void find_values(const struct sort_order *order, const char *rows, size_t count, size_t size,
                        struct arena *texts)
{
    struct cell cell = { 0 };
    union sort_value *value = order->values;
    for (size_t row = 0; row < count; row++)
        for (size_t key = 0; key < order->count; key++, value++) {
            const struct field *field = order->keys[key].field;
            if (field->rank) {
                value->rank = field->rank(rows + row * size);
                continue;
            }
            const char *text = field_value(field, rows + row * size, &cell) ?: "";
            const char *above = row ? (value - order->count)->text : NULL;
            value->text = above && strcmp(above, text) == 0 ? above : arena_copy_text(texts, text);
        }
    cell_clear(&cell);
}

static int compare_indexes(const void *left, const void *right, void *context)
{
    const struct sort_order *order = context;
    size_t first = *(const size_t *)left, second = *(const size_t *)right;
    const union sort_value *a = &order->values[first * order->count];
    const union sort_value *b = &order->values[second * order->count];
    for (size_t i = 0; i < order->count; i++) {
        int result = 0;
        if (order->keys[i].field->rank)
            result = (a[i].rank > b[i].rank) - (a[i].rank < b[i].rank);
        else if (a[i].text != b[i].text)
            result = strverscmp(a[i].text, b[i].text);
        if (result != 0)
            return order->keys[i].descending ? -result : result;
    }
    return (first > second) - (first < second);
}

static void sort_rows(struct sort_order order, char *rows, size_t count, size_t size,
                      int (*tie_break)(const void *, const void *))
{
    size_t in_order = 1;
    while (in_order < count && tie_break(rows + (in_order - 1) * size, rows + in_order * size) <= 0)
        in_order++;
    if (in_order < count)
        qsort(rows, count, size, tie_break);

    autofree union sort_value *values = order.values =
        xcalloc(count * order.count + 1, sizeof *values);
    struct arena *texts = arena_new();
    find_values(&order, rows, count, size, texts);
    autofree size_t *indexes = xcalloc(count, sizeof *indexes);
    for (size_t i = 0; i < count; i++)
        indexes[i] = i;
    qsort_r(indexes, count, sizeof *indexes, compare_indexes, &order);
    arena_free(texts);

    autofree char *unsorted = memcpy(xreallocarray(NULL, count, size), rows, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * size, unsorted + indexes[i] * size, size);
}

int table_sort(const struct field *fields, const char *keys, void *rows, size_t count, size_t size,
               int (*tie_break)(const void *, const void *), struct error *err)
{
    autowords struct words names = { 0 };
    words_split(&names, keys);
    autofree struct sort_key *parsed = xcalloc(names.count, sizeof *parsed);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        parsed[i].descending = !skip(&name, '+') && skip(&name, '-');
        parsed[i].field = strlen(name) == 1 ? find_letter(fields, *name, err)
                                            : find_name(fields, name, strlen(name), err);
        if (!parsed[i].field)
            return error_prefix(err, "cannot sort");
    }

    if (count > 1)
        sort_rows((struct sort_order){ parsed, names.count, NULL }, rows, count, size, tie_break);
    return 0;
}
