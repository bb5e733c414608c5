#include "partitions/scheduling.h"

#include <errno.h>
#include <string.h>

#define KILL_INVALID_DEPEND "kill_invalid_depend"

enum {
    DEFAULT_WEIGHT = 10000
};

static bool starts_with(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The kind, such as "sched/", may be left out. */
static bool names_plugin(const char *text, const char *kind, const char *name)
{
    return g_ascii_strcasecmp(starts_with(text, kind) ? text + strlen(kind) : text, name) == 0;
}

int read_preempt_type(const struct value *value, void *field, struct error *err)
{
    static const char *const names[] = {
        [PREEMPT_BY_NOTHING] = "none",
        [PREEMPT_BY_TIER] = "partition_prio",
        [PREEMPT_BY_QOS] = "qos",
    };
    for (enum preempt_type type = PREEMPT_BY_NOTHING; type <= PREEMPT_BY_QOS; type++) {
        if (names_plugin(value->setting->value, "preempt/", names[type])) {
            *(enum preempt_type *)field = type;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "\"%.40s\" is not supported; write preempt/partition_prio, preempt/qos or "
                     "preempt/none, or give partitions an Owner",
                     value->setting->value);
}

static int read_either_plugin(const char *text, const char *kind, const char *yes, const char *no,
                              bool *field, struct error *err)
{
    if (!names_plugin(text, kind, yes) && !names_plugin(text, kind, no))
        return error_set(err, EINVAL, "\"%.40s\" is not supported; write %s%s or %s%s", text, kind,
                         yes, kind, no);
    *field = names_plugin(text, kind, yes);
    return 0;
}

int read_priority_type(const struct value *value, void *field, struct error *err)
{
    return read_either_plugin(value->setting->value, "priority/", "multifactor", "basic", field,
                              err);
}

int read_scheduler_type(const struct value *value, void *field, struct error *err)
{
    return read_either_plugin(value->setting->value, "sched/", "backfill", "builtin", field, err);
}

int read_scheduler_parameters(const struct value *value, void *field, struct error *err)
{
    g_auto(GStrv) words = list_split(value->setting->value);
    bool kills = false;
    for (char **word = words; *word; word++)
        kills = kills || g_ascii_strcasecmp(*word, KILL_INVALID_DEPEND) == 0;
    *(bool *)field = kills;
    return 0;
}

int read_dependency_parameters(const struct value *value, void *field, struct error *err)
{
    g_auto(GStrv) words = list_split(value->setting->value);
    for (char **word = words; *word; word++)
        if (g_ascii_strcasecmp(*word, KILL_INVALID_DEPEND) != 0 &&
            g_ascii_strcasecmp(*word, "disable_remote_singleton") != 0 &&
            !starts_with(*word, "max_depend_depth="))
            return error_set(
                err, EINVAL,
                "\"%.40s\" is not supported; write " KILL_INVALID_DEPEND ", or remove it", *word);
    return read_scheduler_parameters(value, field, err);
}

struct priority_rules priority_rules_from(const struct priority_draft *draft)
{
    struct priority_rules rules = {
        .favors_small = draft->favors_small,
        .max_age_s = draft->max_age_s,
        .half_life_s = draft->half_life_s,
        .period_s = draft->period_s,
    };
    if (!draft->multifactor)
        return rules;
    if (!draft->age.given && !draft->fair_share.given && !draft->size.given &&
        !draft->partition.given && !draft->qos.given) {
        rules.age = rules.fair_share = rules.qos = DEFAULT_WEIGHT;
        return rules;
    }
    rules.age = draft->age.count;
    rules.fair_share = draft->fair_share.count;
    rules.size = draft->size.count;
    rules.partition = draft->partition.count;
    rules.qos = draft->qos.count;
    return rules;
}
