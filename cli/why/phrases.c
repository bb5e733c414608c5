#include "cli/why/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/units.h"

static const struct unit {
    const char *name;
    int64_t seconds;
} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 }, { "second", 1 } };

struct phrase phrase_format(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
    return phrase_format("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase phrase_times(uint64_t count)
{
    if (count == 1 || count == 2)
        return phrase_format(count == 1 ? "once" : "twice");
    return phrase_count(count, "time");
}

static const struct unit *largest_unit(int64_t seconds)
{
    size_t i = 0;
    while (i + 1 < ARRAY_LENGTH(units) && seconds < units[i].seconds)
        i++;
    return &units[i];
}

struct phrase phrase_duration(int64_t seconds)
{
    if (seconds < 1)
        return phrase_format("less than a second");
    const struct unit *unit = largest_unit(seconds);
    struct phrase major = phrase_count((uint64_t)(seconds / unit->seconds), unit->name);
    int64_t rest = seconds % unit->seconds;
    if (rest == 0 || largest_unit(rest) != unit + 1)
        return major;
    return phrase_format("%s %s", major.text,
                         phrase_count((uint64_t)(rest / unit[1].seconds), unit[1].name).text);
}

struct phrase phrase_bytes(uint64_t bytes)
{
    uint64_t mib = (bytes >> 20) + (bytes % (1 << 20) > 0);
    if (mib < 1024)
        return phrase_format("%" PRIu64 "M", mib);
    return phrase_format("%.1fG", (double)mib / 1024);
}

/* To the nearest whole unit, since the exact time stands beside it. */
static struct phrase rough_duration(int64_t seconds)
{
    const struct unit *unit = largest_unit(seconds);
    return phrase_duration((seconds + unit->seconds / 2) / unit->seconds * unit->seconds);
}

struct phrase phrase_instant(int64_t instant, int64_t now)
{
    struct unit_text then = format_instant(instant);
    size_t date_length = strcspn(then.text, "T");
    bool is_today = strncmp(then.text, format_instant(now).text, date_length) == 0;
    const char *time = then.text + date_length + (then.text[date_length] != '\0');
    struct phrase exact = is_today ? phrase_format("%s", time)
                                   : phrase_format("%s on %.*s", time, (int)date_length, then.text);
    int64_t seconds = (instant - now) / 1000;
    if (seconds == 0)
        return exact;
    if (seconds > 0)
        return phrase_format("%s (in %s)", exact.text, rough_duration(seconds).text);
    return phrase_format("%s (%s ago)", exact.text, rough_duration(-seconds).text);
}

char *phrase_list(const struct words *items, const char *conjunction)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < items->count; i++) {
        if (i > 0 && i + 1 == items->count)
            fprintf(stream, " %s ", conjunction);
        else if (i > 0)
            fputs(", ", stream);
        fputs(items->items[i], stream);
    }
    fclose(stream);
    return text;
}
