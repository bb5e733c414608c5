#include "cli/table.h"

#include <assert.h>
#include <ctype.h>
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
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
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

/* Text on its way to a stream. Cells are short, and a call into stdio for each would take longer
 * than all else. */
struct line {
    FILE *stream;
    size_t length;
    char text[1024];
};

static void flush_line(struct line *line)
{
    fwrite_unlocked(line->text, 1, line->length, line->stream);
    line->length = 0;
}

static void put_bytes(const char *text, size_t size, struct line *line)
{
    if (line->length + size > sizeof line->text)
        flush_line(line);
    if (size > sizeof line->text) {
        fwrite_unlocked(text, 1, size, line->stream);
        return;
    }
    memcpy(line->text + line->length, text, size);
    line->length += size;
}

static void put_text(const char *text, struct line *line)
{
    if (text && *text)
        put_bytes(text, strlen(text), line);
}

static void put_repeated(char character, size_t count, struct line *line)
{
    while (count > 0) {
        if (line->length == sizeof line->text)
            flush_line(line);
        size_t room = sizeof line->text - line->length, part = count < room ? count : room;
        memset(line->text + line->length, character, part);
        line->length += part;
        count -= part;
    }
}

/* How many bytes at its start are printable ASCII. */
static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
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

static void put_cell(const struct column *column, const char *text, bool marks_cut,
                     struct line *line)
{
    size_t size = plain_length(text), limit = column->width ?: SIZE_MAX;
    autofree char *printable = text[size] ? text_printable(text) : NULL;
    size_t count = size = size < limit ? size : limit;
    if (printable)
        size = measure(text = printable, limit, &count);
    size_t padding = column->width ? column->width - count : 0;
    bool marked = marks_cut && text[size];
    if (marked)
        size = measure(text, column->width - 1, &count);

    put_repeated(' ', column->right ? padding : 0, line);
    put_bytes(text, size, line);
    put_repeated('+', marked, line);
    put_repeated(' ', column->right ? 0 : padding, line);
    put_text(column->suffix, line);
}

static void end_line(struct line *line)
{
    put_bytes("\n", 1, line);
    flush_line(line);
}

void table_print_titles(const struct table *table, FILE *stream)
{
    struct line line = { .stream = stream };
    put_text(table->prefix, &line);
    for (size_t i = 0; i < table->count; i++) {
        const struct field *field = table->columns[i].field;
        put_cell(&table->columns[i], field->title ?: field->name, false, &line);
    }
    end_line(&line);
    if (!table->ruled)
        return;
    for (size_t i = 0; i < table->count; i++) {
        put_repeated('-', table->columns[i].width, &line);
        put_text(table->columns[i].suffix, &line);
    }
    end_line(&line);
}

void table_print_row(const struct table *table, const void *row, FILE *stream)
{
    struct cell cell = { 0 };
    struct line line = { .stream = stream };
    put_text(table->prefix, &line);
    for (size_t i = 0; i < table->count; i++) {
        struct column column = table->columns[i];
        const char *text = field_value(column.field, row, &cell) ?: table->absent;
        if (column.field->overflows && isdigit((unsigned char)*text) && strlen(text) > column.width)
            column.width = 0;
        put_cell(&column, text, table->marks_cuts, &line);
    }
    end_line(&line);
    cell_clear(&cell);
}
