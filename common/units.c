#include "common/units.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/memory.h"

#define DIGITS "0123456789"
#define MAX_SIZE_MIB (UINT64_C(1) << 40) /* So that sums of bytes fit 64 bits. */

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MAX_DECIMALS = 18,
    MIB_SHIFT = 20,
};

/* Holds any 64-bit number times any unit. */
typedef unsigned __int128 wide;

/* whole + fraction / scale. A whole part that overflows is UINT64_MAX, which no caller accepts. */
struct decimal {
    uint64_t whole, fraction, scale;
};

static bool take_whole(const char **cursor, uint64_t *number)
{
    size_t length = strspn(*cursor, DIGITS);
    *number = length > 0 ? strtoull(*cursor, NULL, 10) : 0;
    *cursor += length;
    return length > 0;
}

/* "2", "1.5" or ".5" */
static bool take_decimal(const char **cursor, struct decimal *number)
{
    *number = (struct decimal){ .scale = 1 };
    bool has_whole = take_whole(cursor, &number->whole);
    if (**cursor != '.')
        return has_whole;
    size_t decimals = strspn(++*cursor, DIGITS);
    if (decimals > MAX_DECIMALS)
        return false;
    for (size_t i = 0; i < decimals; i++)
        number->scale *= 10;
    return take_whole(cursor, &number->fraction);
}

/* Rounds up. */
static wide decimal_times(struct decimal number, uint64_t unit)
{
    wide fraction = ((wide)number.fraction * unit + number.scale - 1) / number.scale;
    return (wide)number.whole * unit + fraction;
}

int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *err)
{
    bool digits = *text && text[strspn(text, DIGITS)] == '\0';
    errno = 0;
    uint64_t count = digits ? strtoull(text, NULL, 10) : 0;
    if (!digits || errno == ERANGE || count < min || count > max)
        return error_set(err, digits ? ERANGE : EINVAL,
                         "\"%.40s\" is not a whole number from %" PRIu64 " to %" PRIu64, text, min,
                         max);
    *out = count;
    return 0;
}

/* Slurm's forms, in which the units of the fields depend on how many there are. */
static bool read_clock_duration(const char *text, wide *seconds)
{
    uint64_t days = 0;
    bool has_days = text[strspn(text, DIGITS)] == '-';
    if (has_days && !take_whole(&text, &days))
        return false;
    text += has_days;

    uint64_t fields[3];
    size_t count = 0;
    for (;; text++) {
        if (count == ARRAY_LENGTH(fields) || !take_whole(&text, &fields[count++]))
            return false;
        if (*text != ':')
            break;
    }
    *seconds = (wide)days * DAY;
    uint64_t unit = has_days || count == 3 ? HOUR : MINUTE;
    for (size_t i = 0; i < count; i++, unit /= 60)
        *seconds += (wide)fields[i] * unit;
    return *text == '\0';
}

/* Returns the unit in seconds, or 0. */
static uint64_t take_time_unit(const char **cursor)
{
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = {
        { "days", DAY },    { "hours", HOUR }, { "hrs", HOUR }, { "minutes", MINUTE },
        { "mins", MINUTE }, { "seconds", 1 },  { "secs", 1 },
    };
    size_t length = strcspn(*cursor, DIGITS ".");
    for (size_t i = 0; length > 0 && i < ARRAY_LENGTH(units); i++) {
        if (strncasecmp(*cursor, units[i].name, length) == 0) {
            *cursor += length;
            return units[i].seconds;
        }
    }
    return 0;
}

/* "1d12h", "1.5h": the largest unit first, and whole seconds in all. */
static bool read_duration_with_units(const char *text, wide *seconds)
{
    *seconds = 0;
    uint64_t previous = UINT64_MAX;
    do {
        struct decimal number;
        uint64_t unit = take_decimal(&text, &number) ? take_time_unit(&text) : 0;
        if (unit == 0 || unit >= previous || (wide)number.fraction * unit % number.scale != 0)
            return false;
        *seconds += decimal_times(number, unit);
        previous = unit;
    } while (*text);
    return true;
}

static bool means_unlimited(const char *text)
{
    return strcasecmp(text, "UNLIMITED") == 0 || strcasecmp(text, "INFINITE") == 0 ||
           strcmp(text, "-1") == 0;
}

int parse_duration(const char *text, uint32_t *seconds, struct error *err)
{
    wide total = 0;
    if (!means_unlimited(text) && !read_clock_duration(text, &total) &&
        !read_duration_with_units(text, &total))
        return error_set(err, EINVAL,
                         "\"%.40s\" is not a duration; write minutes (90), H:M:S (1:30:00), "
                         "D-H:M:S (2-00:00:00), units (45s, 2h, 1d12h) or UNLIMITED",
                         text);
    if (total > UINT32_MAX)
        return error_set(err, ERANGE, "\"%.40s\" is longer than %" PRIu32 " days; write UNLIMITED",
                         text, UINT32_MAX / DAY);
    *seconds = (uint32_t)total;
    return 0;
}

/* Returns the unit in bytes, or 0. */
static uint64_t size_unit(const char *suffix)
{
    static const char *const letters[] = { "K", "M", "G", "T", "P" };
    if (*suffix == '\0')
        return UINT64_C(1) << MIB_SHIFT;
    if (strcasecmp(suffix, "B") == 0)
        return 1;
    const char *rest = suffix + 1;
    if (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0)
        return 0;
    for (size_t i = 0; i < ARRAY_LENGTH(letters); i++)
        if (strncasecmp(suffix, letters[i], 1) == 0)
            return UINT64_C(1) << (10 * (i + 1));
    return 0;
}

int parse_size(const char *text, uint64_t *mib, struct error *err)
{
    const char *suffix = text;
    struct decimal number;
    uint64_t unit = take_decimal(&suffix, &number) ? size_unit(suffix + (*suffix == ' ')) : 0;
    if (unit == 0)
        return error_set(err, EINVAL,
                         "\"%.40s\" is not a size; write MiB (500), or a number with K, M, G or T "
                         "(16G, 1.5G)",
                         text);
    wide total = (decimal_times(number, unit) + (1 << MIB_SHIFT) - 1) >> MIB_SHIFT;
    if (total > MAX_SIZE_MIB)
        return error_set(err, ERANGE, "\"%.40s\" is above the largest size, %s", text,
                         format_size(MAX_SIZE_MIB).text);
    *mib = (uint64_t)total;
    return 0;
}

static struct unit_text format_duration(uint64_t seconds, bool padded)
{
    struct unit_text out;
    unsigned hour = seconds % DAY / HOUR, minute = seconds % HOUR / MINUTE;
    unsigned second = seconds % MINUTE;
    if (seconds >= DAY)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "-%02u:%02u:%02u", seconds / DAY, hour,
                 minute, second);
    else if (padded || hour > 0)
        snprintf(out.text, sizeof out.text, "%0*u:%02u:%02u", padded ? 2 : 1, hour, minute, second);
    else
        snprintf(out.text, sizeof out.text, "%u:%02u", minute, second);
    return out;
}

struct unit_text format_duration_short(uint64_t seconds)
{
    return format_duration(seconds, false);
}

struct unit_text format_duration_long(uint64_t seconds)
{
    return format_duration(seconds, true);
}

struct unit_text format_size(uint64_t mib)
{
    struct unit_text out = { "0" };
    if (mib == 0)
        return out;
    const char *letter = "MGTP";
    for (; mib % 1024 == 0 && letter[1]; letter++)
        mib /= 1024;
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%c", mib, *letter);
    return out;
}

struct unit_text format_instant(int64_t unix_ms)
{
    struct unit_text out;
    time_t seconds = unix_ms / 1000;
    struct tm local;
    if (!localtime_r(&seconds, &local) || strftime(out.text, sizeof out.text, "%FT%T", &local) == 0)
        return (struct unit_text){ "Unknown" };
    return out;
}
