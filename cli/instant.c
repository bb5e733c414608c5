#include "cli/instant.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "common/memory.h"

/* A count of seconds, with a sign and perhaps a unit. */
static bool read_offset(const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "seconds", 1 },
                  { "minutes", 60 },
                  { "hours", 3600 },
                  { "days", 86400 },
                  { "weeks", 7 * 86400 } };
    if ((*text != '+' && *text != '-') || !isdigit((unsigned char)text[1]))
        return false;
    char *unit = NULL;
    int64_t count = strtoll(text, &unit, 10);
    for (size_t i = 0; i < ARRAY_LENGTH(units) && count > INT32_MIN && count < INT32_MAX; i++) {
        if (strncasecmp(unit, units[i].name, strlen(unit)) == 0) {
            *seconds = count * units[i].seconds;
            return true;
        }
    }
    return false;
}

static bool exists(struct tm date)
{
    int day_of_month = date.tm_mday;
    timegm(&date);
    return date.tm_mday == day_of_month;
}

/* The forms end with NULL. */
static bool read_forms(const char *const *forms, const char *text, struct tm *day)
{
    for (; *forms; forms++) {
        /* strptime() takes "12" for January 2, so the forms without separators need every digit. */
        if (strncmp(*forms, "%m%d", 4) == 0 && strlen(text) != strlen(*forms))
            continue;
        struct tm date = *day;
        const char *end = strptime(text, *forms, &date);
        if (end && !*end && exists(date)) {
            *day = date;
            return true;
        }
    }
    return false;
}

static bool read_time_of_day(const char *text, struct tm *day)
{
    static const struct {
        const char *name;
        int hour;
    } names[] = {
        { "midnight", 0 }, { "elevenses", 11 }, { "noon", 12 }, { "fika", 15 }, { "teatime", 16 },
    };
    static const char *const forms[] = {
        "%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S", "%H:%M", NULL,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcasecmp(text, names[i].name) == 0) {
            day->tm_hour = names[i].hour;
            return true;
        }
    }
    return read_forms(forms, text, day);
}

static bool read_named_day(const char *text, struct tm *day)
{
    static const struct {
        const char *name;
        int days;
    } names[] = { { "yesterday", -1 }, { "today", 0 }, { "tomorrow", 1 } };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        size_t length = strlen(names[i].name);
        if (strncasecmp(text, names[i].name, length) != 0)
            continue;
        const char *rest = text + length;
        if (*rest && !(strchr(" T", *rest) && read_time_of_day(rest + 1, day)))
            return false;
        day->tm_mday += names[i].days;
        return true;
    }
    return false;
}

static bool read_day_of_year(const char *text, struct tm *day)
{
    static const char *const forms[] = { "%m/%d-%H:%M:%S", "%m/%d-%H:%M", "%m/%d", "%m%d", NULL };
    return read_forms(forms, text, day);
}

static bool read_date(const char *text, struct tm *day)
{
    static const char *const forms[] = {
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d",
        "%m/%d/%y-%H:%M:%S", "%m/%d/%y-%H:%M", "%m/%d/%y",          "%m%d%y",         NULL,
    };
    return read_forms(forms, text, day);
}

static int64_t seconds_of(struct tm local)
{
    local.tm_isdst = -1;
    return mktime(&local);
}

static bool read_instant(const char *text, int64_t now_s, bool looks_ahead, int64_t *out_s)
{
    int64_t offset = 0;
    if (strncasecmp(text, "now", 3) == 0 && (!text[3] || read_offset(text + 3, &offset))) {
        *out_s = now_s + offset;
        return true;
    }

    time_t now = now_s;
    struct tm day;
    localtime_r(&now, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    struct tm today = day;
    if (read_time_of_day(text, &day))
        day.tm_mday += looks_ahead && seconds_of(day) < now_s;
    else if (read_day_of_year(text, &day))
        day.tm_year += looks_ahead && seconds_of(day) < seconds_of(today);
    else if (!read_named_day(text, &day) && !read_date(text, &day))
        return false;
    *out_s = seconds_of(day);
    return true;
}

static int refuse(const char *text, const char *example, struct error *err)
{
    return error_set(err, EINVAL,
                     "\"%s\" is not a time; write 2027-01-02, 2027-01-02T03:04, 03:04 or %s", text,
                     example);
}

int parse_instant(const char *text, int64_t now_s, int64_t *out_s, struct error *err)
{
    return read_instant(text, now_s, false, out_s) ? 0 : refuse(text, "now-2hours", err);
}

int parse_coming_instant(const char *text, int64_t now_s, int64_t *out_s, struct error *err)
{
    return read_instant(text, now_s, true, out_s) ? 0 : refuse(text, "now+2hours", err);
}
