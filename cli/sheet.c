#include "cli/sheet.h"

struct sheet {
    const struct table *table;
    struct sorter *sorter;
    FILE *stream; /* To `text`. */
    char *text;
    size_t length;
    size_t *ends; /* Of each line. */
    size_t count, capacity;
};

int sheet_new(const struct table *table, const struct field *fields, const char *keys,
              struct sheet **out, struct error *err)
{
    struct sorter *sorter = sorter_new(fields, keys, err);
    if (!sorter)
        return -err->code;
    struct sheet *sheet = *out = xcalloc(1, sizeof *sheet);
    *sheet = (struct sheet){ .table = table, .sorter = sorter };
    sheet->stream = xmemstream(&sheet->text, &sheet->length);
    return 0;
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    fclose(sheet->stream);
    sorter_free(sheet->sorter);
    free(sheet->text);
    free(sheet->ends);
    free(sheet);
}

void sheet_add(struct sheet *sheet, const void *row)
{
    if (sheet->count == sheet->capacity) {
        sheet->capacity = 2 * sheet->capacity + 16;
        sheet->ends = xreallocarray(sheet->ends, sheet->capacity, sizeof *sheet->ends);
    }
    sorter_add(sheet->sorter, row);
    table_print_row(sheet->table, row, sheet->stream);
    fflush_unlocked(sheet->stream);
    sheet->ends[sheet->count++] = sheet->length;
}

void sheet_forget_rows(struct sheet *sheet)
{
    sorter_forget_rows(sheet->sorter);
    rewind(sheet->stream);
    sheet->count = 0;
}

void sheet_print(struct sheet *sheet, FILE *stream)
{
    autofree size_t *order = sorter_order(sheet->sorter);
    for (size_t i = 0; i < sheet->count; i++) {
        size_t start = order[i] ? sheet->ends[order[i] - 1] : 0;
        fwrite_unlocked(sheet->text + start, 1, sheet->ends[order[i]] - start, stream);
    }
}
