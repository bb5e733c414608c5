#include "cli/table.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    HELP_FIELDS_PER_LINE = 4,
    HELP_FIELD_WIDTH = 16
};

const char *cell_take(struct cell *cell, char *text)
{
    free(cell->owned);
    cell->owned = text;
    return text;
}

const char *cell_format(struct cell *cell, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    return cell_take(cell, text);
}

const char *cell_number(struct cell *cell, uint64_t number)
{
    char *digit = &cell->brief[sizeof cell->brief - 1];
    *digit = '\0';
    do
        *--digit = (char)('0' + number % 10);
    while (number /= 10);
    return digit;
}

const char *cell_units(struct cell *cell, struct unit_text text)
{
    static_assert(sizeof text.text <= sizeof cell->brief, "a cell holds any unit_text");
    return memcpy(cell->brief, text.text, sizeof text.text);
}

void cell_clear(struct cell *cell)
{
    cell_take(cell, NULL);
}

const char *field_value(const struct field *field, const void *row, struct cell *cell)
{
    return field->text ? field->text(row, cell) : field->fixed;
}

void fields_print(const struct field *fields)
{
    printf("\nFields:");
    for (size_t i = 0; fields[i].name; i++) {
        bool ends_line = (i + 1) % HELP_FIELDS_PER_LINE == 0 || !fields[i + 1].name;
        char letter[] = { '%', fields[i].letter, '\0' };
        printf("%s%2s %-*s", i % HELP_FIELDS_PER_LINE ? " " : "\n  ", letter[1] ? letter : "",
               ends_line ? 0 : HELP_FIELD_WIDTH, fields[i].name);
    }
    putchar('\n');
}

void table_delimit(struct table *table, const char *delimiter, bool after_last)
{
    for (size_t i = 0; i < table->count; i++) {
        struct column *column = &table->columns[i];
        free(column->suffix);
        column->suffix = xstrdup(i + 1 < table->count || after_last ? delimiter : "");
        column->width = 0;
    }
    table->ruled = false;
}

struct table table_with_fields(const struct table *table, const struct field *fields)
{
    struct table copy = *table;
    copy.columns = xcalloc(table->count, sizeof *copy.columns);
    for (size_t i = 0; i < table->count; i++) {
        const struct field *field = fields;
        while (field->name && strcmp(field->name, table->columns[i].field->name) != 0)
            field++;
        copy.columns[i] = table->columns[i];
        if (field->name || field->fixed)
            copy.columns[i].field = field;
    }
    return copy;
}

void table_clear(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->columns[i].suffix);
    free(table->columns);
    free(table->prefix);
    *table = (struct table){ 0 };
}

/* Most cells are short, and for them this beats a call into stdio. */
static void put_bytes(const char *text, size_t size, FILE *stream)
{
    for (size_t i = 0; i < size; i++)
        putc_unlocked(text[i], stream);
}

static void put_text(const char *text, FILE *stream)
{
    put_bytes(text, text ? strlen(text) : 0, stream);
}

static void put_repeated(char character, size_t count, FILE *stream)
{
    while (count-- > 0)
        putc_unlocked(character, stream);
}

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* The bytes that the first `limit` characters take. *count is how many there were. */
static size_t measure(const char *text, size_t limit, size_t *count)
{
    size_t size = 0;
    for (*count = 0; text[size] && *count < limit; ++*count)
        do
            size++;
        while (((unsigned char)text[size] & 0xc0) == 0x80);
    return size;
}

static void put_cell(const struct column *column, const char *text, bool marks_cut, FILE *stream)
{
    autofree char *printable = is_plain_ascii(text) ? NULL : text_printable(text);
    text = printable ?: text;
    size_t count = 0;
    size_t size = measure(text, column->width ?: SIZE_MAX, &count);
    size_t padding = column->width ? column->width - count : 0;
    bool marked = marks_cut && text[size];
    if (marked)
        size = measure(text, column->width - 1, &count);

    put_repeated(' ', column->right ? padding : 0, stream);
    put_bytes(text, size, stream);
    put_repeated('+', marked, stream);
    put_repeated(' ', column->right ? 0 : padding, stream);
    put_text(column->suffix, stream);
}

void table_print_titles(const struct table *table, FILE *stream)
{
    put_text(table->prefix, stream);
    for (size_t i = 0; i < table->count; i++) {
        const struct field *field = table->columns[i].field;
        put_cell(&table->columns[i], field->title ?: field->name, false, stream);
    }
    putc_unlocked('\n', stream);
    if (!table->ruled)
        return;
    for (size_t i = 0; i < table->count; i++) {
        put_repeated('-', table->columns[i].width, stream);
        put_text(table->columns[i].suffix, stream);
    }
    putc_unlocked('\n', stream);
}

void table_print_row(const struct table *table, const void *row, FILE *stream)
{
    struct cell cell = { 0 };
    put_text(table->prefix, stream);
    for (size_t i = 0; i < table->count; i++) {
        const char *text = field_value(table->columns[i].field, row, &cell);
        put_cell(&table->columns[i], text ?: table->absent, table->marks_cuts, stream);
    }
    putc_unlocked('\n', stream);
    cell_clear(&cell);
}
