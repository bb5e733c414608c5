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

static bool read_named_day(const char *text, struct tm *day)
{
    static const struct {
        const char *name;
        int days, hour;
    } names[] = { { "today", 0, 0 },
                  { "midnight", 0, 0 },
                  { "noon", 0, 12 },
                  { "yesterday", -1, 0 },
                  { "tomorrow", 1, 0 } };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcasecmp(text, names[i].name) == 0) {
            day->tm_mday += names[i].days;
            day->tm_hour = names[i].hour;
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

static bool read_date(const char *text, struct tm *day)
{
    static const char *const forms[] = {
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%d",
        "%m/%d/%y-%H:%M:%S",
        "%m/%d/%y-%H:%M",
        "%m/%d/%y",
        "%m/%d-%H:%M:%S",
        "%m/%d-%H:%M",
        "%m/%d",
        "%I:%M:%S %p",
        "%I:%M %p",
        "%H:%M:%S",
        "%H:%M",
        "%m%d%y",
        "%m%d",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        /* strptime() takes "12" for January 2, so the forms without separators need every digit. */
        if (strncmp(forms[i], "%m%d", 4) == 0 && strlen(text) != strlen(forms[i]))
            continue;
        struct tm date = *day;
        const char *end = strptime(text, forms[i], &date);
        if (end && !*end && exists(date)) {
            *day = date;
            return true;
        }
    }
    return false;
}

int parse_instant(const char *text, int64_t now_s, int64_t *out_s, struct error *err)
{
    int64_t offset = 0;
    if (strncasecmp(text, "now", 3) == 0 && (!text[3] || read_offset(text + 3, &offset))) {
        *out_s = now_s + offset;
        return 0;
    }

    time_t now = now_s;
    struct tm day;
    localtime_r(&now, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    if (!read_named_day(text, &day) && !read_date(text, &day))
        return error_set(err, EINVAL,
                         "\"%s\" is not a time; write 2027-01-02, 2027-01-02T03:04, 03:04 or "
                         "now-2hours",
                         text);
    day.tm_isdst = -1;
    *out_s = mktime(&day);
    return 0;
}
