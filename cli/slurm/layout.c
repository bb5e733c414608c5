#include "cli/slurm/layout.h"

#include <time.h>

static int set_format(struct layout *layout, const char *format, bool by_name)
{
    layout->format = format;
    layout->by_name = by_name;
    return 0;
}

int option_format_letters(const char *value, void *field, struct error *err)
{
    return set_format(field, value, false);
}

int option_format_names(const char *value, void *field, struct error *err)
{
    return set_format(field, value, true);
}

int option_long(const char *value, void *field, struct error *err)
{
    ((struct layout *)field)->is_long = true;
    return set_format(field, NULL, false);
}

int option_iterate(const char *value, void *field, struct error *err)
{
    uint64_t seconds = 0;
    if (parse_count(value, 1, INT32_MAX, &seconds, err) < 0)
        return -err->code;
    ((struct layout *)field)->interval_s = (uint32_t)seconds;
    return 0;
}

int layout_table(const struct layout *layout, const struct field *fields, const char *own_format,
                 struct table *out, struct error *err)
{
    const char *format = layout->format ?: own_format;
    int result = layout->by_name ? table_parse_names(fields, format, out, err)
                                 : table_parse_letters(fields, format, out, err);
    return result < 0 ? error_prefix(err, "Invalid format") : 0;
}

void layout_print_header(const struct layout *layout, const struct table *table)
{
    if (layout->no_header)
        return;
    time_t now = time(NULL);
    struct tm local;
    char date[64];
    if ((layout->is_long || layout->interval_s || layout->is_dated) && localtime_r(&now, &local) &&
        strftime(date, sizeof date, "%a %b %d %H:%M:%S %Y", &local))
        puts(date);
    if (layout->cluster)
        printf("CLUSTER: %s\n", layout->cluster);
    table_print_titles(table, stdout);
}

int layout_repeat(const struct layout *layout, int (*list)(struct error *err), struct error *err)
{
    while (list(err) >= 0) {
        if (!layout->interval_s || putchar('\n') == EOF || fflush(stdout) != 0)
            return 0;
        sleep(layout->interval_s);
    }
    return -err->code;
}
