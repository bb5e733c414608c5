/* The formats that users write, read into columns. */
#include <ctype.h>
#include <string.h>

#include "cli/table.h"
#include "cli/words.h"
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

/* Every field that has a letter, with "|" between them. */
static void add_all_letters(const struct field *fields, struct table *table)
{
    const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (struct error unused; *letters; letters++) {
        const struct field *field = find_letter(fields, *letters, &unused);
        if (field)
            add_column(table, (struct column){ .field = field });
    }
    table_delimit(table, "|", false);
}

int table_parse_letters(const struct field *fields, const char *format, struct table *out,
                        struct error *err)
{
    autotable struct table table = { .absent = "(null)", .prefix = read_literal(&format) };
    if (strcasecmp(format, "%all") == 0) {
        add_all_letters(fields, &table);
        return hand_over(&table, out, err);
    }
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

const struct field *field_named(const struct field *fields, const char *name, struct error *err)
{
    return strlen(name) == 1 ? find_letter(fields, *name, err)
                             : find_name(fields, name, strlen(name), err);
}
