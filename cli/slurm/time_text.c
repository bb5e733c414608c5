#include "cli/slurm/time_text.h"

#include <string.h>
#include <time.h>

enum {
    DAY_S = 24 * 3600,
    MAX_TEXT_BYTES = 256
};

static int64_t day_number(time_t instant)
{
    struct tm local = { 0 };
    localtime_r(&instant, &local);
    return (instant + local.tm_gmtoff) / DAY_S;
}

/* The farther from today, the coarser. */
static const char *relative_format(time_t instant)
{
    static const char *const around_today[] = { "Ystday %H:%M", "%H:%M:%S", "Tomorr %H:%M" };
    int64_t days = day_number(instant) - day_number(time(NULL));
    if (llabs(days) <= 1)
        return around_today[days + 1];
    if (days > 0 && days < 7)
        return "%a %H:%M";
    return llabs(days) <= 365 ? "%-d %b %H:%M" : "%-d %b %Y";
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* No format can make strftime() overrun. */

const char *cell_instant(struct cell *cell, int64_t unix_ms, const char *otherwise)
{
    static const char *wanted;
    if (unix_ms == 0)
        return otherwise;
    wanted = wanted ?: getenv("SLURM_TIME_FORMAT") ?: "";
    time_t instant = unix_ms / 1000;
    const char *format = strcmp(wanted, "relative") == 0 ? relative_format(instant) : wanted;
    struct tm local;
    char text[MAX_TEXT_BYTES];
    if (strchr(format, '%') && localtime_r(&instant, &local) &&
        strftime(text, sizeof text, format, &local) > 0)
        return cell_take(cell, xstrdup(text));
    return cell_units(cell, format_instant(unix_ms));
}
