#include "partitions/values.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

#define ALPHANUMERIC G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS

enum {
    MAX_NAME_BYTES = 64
};

static bool is_word(const char *text, const char *word)
{
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool means_unlimited(const char *text)
{
    return is_word(text, "UNLIMITED") || is_word(text, "INFINITE") || is_word(text, "-1");
}

int name_check(const char *name, struct error *err)
{
    size_t length = strspn(name, ALPHANUMERIC "_.-");
    if (length == 0 || length > MAX_NAME_BYTES || name[length] || strchr(".-", *name))
        return error_set(err, EINVAL,
                         "\"%.80s\" is not a valid name; use up to %d letters, digits and \"_\", "
                         "with \".\" and \"-\" after the first",
                         name, MAX_NAME_BYTES);
    return 0;
}

char **list_split(const char *list)
{
    char **items = g_strsplit_set(list ? list : "", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static int store_text(const char *text, void *field)
{
    *(const char **)field = text;
    return 0;
}

int read_for_later(const struct value *value, void *field, struct error *err)
{
    *(struct setting *)field = *value->setting;
    return 0;
}

int read_name(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    return name_check(text, err) < 0 ? -err->code : store_text(text, field);
}

int read_program(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (*text != '/')
        return error_set(err, EINVAL, "\"%.80s\" is not a full path; start it with \"/\"", text);
    return store_text(text, field);
}

int read_features(const struct value *value, void *field, struct error *err)
{
    g_auto(GStrv) features = list_split(value->setting->value);
    for (char **feature = features; *feature; feature++)
        if (**feature == '\0' || (*feature)[strspn(*feature, ALPHANUMERIC "_.-+:=/@")])
            return error_set(err, EINVAL,
                             "\"%.80s\" is not a valid feature; use letters, digits and _.-+:=/@, "
                             "with one comma between features",
                             *feature);
    return store_text(value->setting->value, field);
}

static bool lists_unix_names(const char *text)
{
    g_auto(GStrv) names = list_split(text);
    bool valid = names[0] != NULL;
    for (char **name = names; *name; name++) {
        autofree char *printable = text_printable(*name);
        valid = valid && **name && !is_word(*name, "ALL") && strcmp(printable, *name) == 0 &&
                !strpbrk(*name, ":\"'");
    }
    return valid;
}

int read_users(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (!lists_unix_names(text))
        return error_set(err, EINVAL, "\"%.80s\" is not a list of users, such as ada,bob", text);
    return store_text(text, field);
}

int read_groups(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (!lists_unix_names(text))
        return error_set(err, EINVAL, "\"%.80s\" is not a list of Unix groups, such as lab1,lab2",
                         text);
    return store_text(text, field);
}

int read_allowed_groups(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    return is_word(text, "ALL") ? store_text(NULL, field) : read_groups(value, field, err);
}

int read_yes_or_no(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    bool yes = is_word(text, "YES") || is_word(text, "TRUE") || is_word(text, "1");
    if (!yes && !is_word(text, "NO") && !is_word(text, "FALSE") && !is_word(text, "0"))
        return error_set(err, EINVAL, "\"%.40s\" is not valid; write YES or NO", text);
    *(bool *)field = yes;
    return 0;
}

int read_up_or_down(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (!is_word(text, "UP") && !is_word(text, "DOWN"))
        return error_set(err, EINVAL, "\"%.40s\" is not supported; write UP or DOWN", text);
    *(bool *)field = is_word(text, "UP");
    return 0;
}

static bool find_preempt_mode(const char *name, enum preempt_mode *out)
{
    for (enum preempt_mode mode = PREEMPT_OFF; mode <= PREEMPT_SUSPEND; mode++) {
        if (is_word(name, preempt_mode_name(mode))) {
            *out = mode;
            return true;
        }
    }
    return false;
}

/* Slurm wants GANG beside the mode if any partition suspends jobs. Time slicing, its other use,
 * also takes an OverSubscribe that is refused. */
int read_preempt_mode(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (is_word(text, "GANG"))
        return error_set(err, ENOTSUP,
                         "GANG alone asks for time slicing, which is not supported; to freeze "
                         "displaced jobs in place write SUSPEND,GANG");
    g_auto(GStrv) words = list_split(text);
    unsigned count = g_strv_length(words);
    const char *name = text;
    if (count == 2 && is_word(words[0], "GANG"))
        name = words[1];
    else if (count == 2 && is_word(words[1], "GANG"))
        name = words[0];
    struct preempt_choice choice = { .given = true };
    if (!find_preempt_mode(name, &choice.mode))
        return error_set(err, EINVAL,
                         "\"%.40s\" is not supported; write one of CHECKPOINT, SUSPEND, REQUEUE, "
                         "CANCEL and OFF",
                         text);
    *(struct preempt_choice *)field = choice;
    return 0;
}

int read_count(const struct value *value, void *field, struct error *err)
{
    uint64_t count = 0;
    if (parse_count(value->setting->value, value->min, value->max, &count, err) < 0)
        return -err->code;
    *(uint32_t *)field = (uint32_t)count;
    return 0;
}

int read_optional_count(const struct value *value, void *field, struct error *err)
{
    struct optional_count *optional = field;
    optional->given = true;
    return read_count(value, &optional->count, err);
}

int read_count_limit(const struct value *value, void *field, struct error *err)
{
    if (!means_unlimited(value->setting->value))
        return read_count(value, field, err);
    *(uint32_t *)field = 0;
    return 0;
}

int read_time_limit(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    uint32_t seconds = 0;
    if (parse_duration(text, &seconds, err) < 0)
        return -err->code;
    if (seconds == 0 && !means_unlimited(text))
        return error_set(err, EINVAL, "\"%.40s\" leaves jobs no time; for no limit write UNLIMITED",
                         text);
    *(uint32_t *)field = seconds;
    return 0;
}

int read_duration(const struct value *value, void *field, struct error *err)
{
    return parse_duration(value->setting->value, field, err);
}

int read_period(const struct value *value, void *field, struct error *err)
{
    if (read_duration(value, field, err) < 0)
        return -err->code;
    if (*(uint32_t *)field == 0)
        return error_set(err, EINVAL,
                         "\"%.40s\" is not valid; write a duration of a second or more",
                         value->setting->value);
    return 0;
}

int read_seconds(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    if (text[strspn(text, G_CSET_DIGITS)] == '\0')
        return read_count(value, field, err);
    uint32_t seconds = 0;
    if (means_unlimited(text) || parse_duration(text, &seconds, err) < 0 || seconds < value->min ||
        seconds > value->max)
        return error_set(err, EINVAL,
                         "\"%.40s\" is not valid; write from %u to %u seconds, as a number or as a "
                         "duration such as 5m or 0:05:00",
                         text, value->min, value->max);
    *(uint32_t *)field = seconds;
    return 0;
}

int read_size_limit(const struct value *value, void *field, struct error *err)
{
    const char *text = value->setting->value;
    uint64_t mib = 0;
    if (!means_unlimited(text) && parse_size(text, &mib, err) < 0)
        return -err->code;
    if (mib == 0 && !means_unlimited(text))
        return error_set(err, EINVAL, "nothing fits in 0 MiB; for no limit write UNLIMITED");
    *(uint64_t *)field = mib;
    return 0;
}

int read_node_memory(const struct value *value, void *field, struct error *err)
{
    uint64_t mib = 0;
    if (parse_size(value->setting->value, &mib, err) < 0)
        return -err->code;
    if (mib == 0)
        return error_set(err, EINVAL, "no job fits in 0 MiB; give the memory that jobs may use");
    *(uint64_t *)field = mib;
    return 0;
}

static int read_memory_rule(const char *text, bool per_cpu, struct memory_rule *rule,
                            struct error *err)
{
    uint64_t mib = 0;
    if (!means_unlimited(text) && parse_size(text, &mib, err) < 0)
        return -err->code;
    struct memory_rule updated = rule->inherited ? (struct memory_rule){ 0 } : *rule;
    updated.given = true;
    *(per_cpu ? &updated.per_cpu_mib : &updated.per_node_mib) = mib;
    if (updated.per_cpu_mib > 0 && updated.per_node_mib > 0)
        return error_set(err, EINVAL, "this is given both per CPU and per node; keep one");
    *rule = updated;
    return 0;
}

int read_memory_per_cpu(const struct value *value, void *field, struct error *err)
{
    return read_memory_rule(value->setting->value, true, field, err);
}

int read_memory_per_node(const struct value *value, void *field, struct error *err)
{
    return read_memory_rule(value->setting->value, false, field, err);
}

int read_cpus_per_gpu(const struct value *value, void *field, struct error *err)
{
    struct gpu_default *rule = field;
    rule->given = true;
    return parse_count(value->setting->value, 0, UINT16_MAX, &rule->amount, err);
}

int read_memory_per_gpu(const struct value *value, void *field, struct error *err)
{
    struct gpu_default *rule = field;
    *rule = (struct gpu_default){ .given = true };
    const char *text = value->setting->value;
    return means_unlimited(text) ? 0 : parse_size(text, &rule->amount, err);
}
