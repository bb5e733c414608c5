#include "cli/slurm/record.h"

#include "common/text.h"

static void put_after(struct record *record, const char *gap, const char *key, const char *value)
{
    autofree char *printable = text_printable(value ?: "(null)");
    fprintf(record->stream, "%s%s=%s", record->begun ? gap : "", key, printable);
    record->begun = true;
}

void record_put(struct record *record, const char *key, const char *value)
{
    put_after(record, " ", key, value);
}

void record_number(struct record *record, const char *key, uint64_t value)
{
    record_put(record, key, cell_number(&record->cell, value));
}

void record_put_line(struct record *record, const char *key, const char *value)
{
    put_after(record, record->one_line ? " " : "\n   ", key, value);
}

void record_end(struct record *record)
{
    fputs(record->one_line ? "\n" : "\n\n", record->stream);
    record->begun = false;
    cell_clear(&record->cell);
}
