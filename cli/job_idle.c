#include "cli/job_idle.h"

#include <string.h>

#include "common/units.h"

const char *option_idle_reason(const struct option_row *row)
{
    bool is_idle = row->help && strncmp(row->help, NO_EFFECT, strlen(NO_EFFECT)) == 0;
    return is_idle ? row->help + strlen(NO_EFFECT) : NULL;
}

int idle_parse_anything(const char *value, void *field, struct error *err)
{
    return 0;
}

int idle_parse_gres_flags(const char *value, void *field, struct error *err)
{
    autowords struct words known = { 0 };
    words_split(&known, "enforce-binding,disable-binding,allow-task-sharing");
    autowords struct words flags = { 0 };
    words_split(&flags, value);
    for (size_t i = 0; i < flags.count; i++)
        if (!words_contain_in_any_case(&known, flags.items[i]))
            return error_set(err, ENOTSUP, "\"%s\" is not supported; give %s, %s or %s",
                             flags.items[i], known.items[0], known.items[1], known.items[2]);
    return 0;
}

int idle_parse_switches(const char *value, void *field, struct error *err)
{
    autofree char *copy = xstrdup(value);
    char *wait = copy;
    uint64_t count = 0;
    uint32_t seconds = 0;
    if (parse_count(strsep(&wait, "@"), 0, INT32_MAX, &count, err) < 0)
        return -err->code;
    return wait ? parse_duration(wait, &seconds, err) : 0;
}

int idle_parse_zero_or_one(const char *value, void *field, struct error *err)
{
    uint64_t choice = 0;
    return parse_count(value, 0, 1, &choice, err);
}
