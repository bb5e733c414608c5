#include "partitions/settings.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define BLANKS " \t\f\v"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static const char *take_text(const char **cursor, size_t length, GStringChunk *strings)
{
    const char *text = g_string_chunk_insert_len(strings, *cursor, (gssize)length);
    *cursor += length;
    return text;
}

static int take_quoted_value(const char **cursor, GStringChunk *strings, struct setting *setting,
                             struct error *err)
{
    ++*cursor;
    setting->value = take_text(cursor, strcspn(*cursor, "\""), strings);
    if (**cursor != '"')
        return error_set(err, EINVAL, "the quote after %.40s= is not closed", setting->key);
    ++*cursor;
    if (strcspn(*cursor, BLANKS) > 0)
        return error_set(err, EINVAL, "quote the whole value of %.40s, or none of it",
                         setting->key);
    return 0;
}

static int take_setting(const char **cursor, GStringChunk *strings, struct setting *setting,
                        struct error *err)
{
    const char *start = *cursor;
    setting->key = take_text(cursor, strcspn(start, BLANKS "="), strings);
    const char *sign = skip_blanks(*cursor);
    if (*sign != '=' || *setting->key == '\0')
        return error_set(err, EINVAL,
                         "expected Key=value at \"%.40s\"; a list has no spaces, and a comment "
                         "starts with #",
                         start);

    bool touches_key = sign == *cursor;
    *cursor = skip_blanks(sign + 1);
    if (**cursor == '"')
        return take_quoted_value(cursor, strings, setting, err);
    size_t length = strcspn(*cursor, BLANKS);
    /* In "Nodes= State=UP" the value is empty; in "Key = a=1" it is not. */
    bool is_next_setting = touches_key && *cursor > sign + 1 && memchr(*cursor, '=', length);
    setting->value = take_text(cursor, is_next_setting ? 0 : length, strings);
    return 0;
}

int settings_split(const struct line *line, GStringChunk *strings, GArray *settings,
                   struct error *err)
{
    unsigned joint = 0;
    for (const char *cursor = skip_blanks(line->text); *cursor; cursor = skip_blanks(cursor)) {
        while (joint < line->joint_count && line->text + line->joints[joint] <= cursor)
            joint++;
        struct setting setting = { .origin = line->origin };
        setting.origin.line += joint;
        if (take_setting(&cursor, strings, &setting, err) < 0)
            return error_at(err, setting.origin);
        g_array_append_val(settings, setting);
    }
    return 0;
}

int error_in(struct error *err, const struct setting *setting)
{
    error_prefix(err, "%s", setting->key);
    return error_at(err, setting->origin);
}
