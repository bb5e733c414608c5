#include "cli/options.h"

#include <string.h>

#include "common/text.h"

#define NO_BREAK_SPACE "\u00a0"

struct reader {
    const struct option_group *groups;
    const struct words *words;
    size_t next;
    const char *leftover; /* What followed a no-break space in the last word. It comes first. */
    const char *origin;
    struct arguments *out;
};

struct match {
    const struct option_row *row;
    void *target;
};

void arguments_clear(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++) {
        free(arguments->uses[i].value);
        free(arguments->uses[i].origin);
    }
    free(arguments->uses);
    words_clear(&arguments->operands);
    *arguments = (struct arguments){ 0 };
}

static int record(struct arguments *out, struct match match, const char *value, const char *origin,
                  struct error *err)
{
    const struct option_row *row = match.row;
    if (row->lacking)
        return error_set(err, ENOTSUP, "--%s is not supported: %s", row->name, row->lacking);
    if (row->command_line_only && origin)
        return error_set(err, EINVAL, "--%s works only on the command line", row->name);
    if (row->value && !row->value_is_optional && !value)
        return error_set(err, EINVAL, "--%s needs a value: --%s=%s", row->name, row->name,
                         row->value);
    if (!row->value && value)
        return error_set(err, EINVAL, "--%s takes no value", row->name);

    out->uses = xreallocarray(out->uses, out->count + 1, sizeof *out->uses);
    out->uses[out->count++] = (struct option_use){
        .row = row,
        .field = (char *)match.target + row->offset,
        .value = value ? xstrdup(value) : NULL,
        .origin = origin ? xstrdup(origin) : NULL,
    };
    return 0;
}

static const char *next_word(struct reader *reader)
{
    if (reader->leftover)
        return take_pointer(&reader->leftover);
    return reader->next < reader->words->count ? reader->words->items[reader->next++] : NULL;
}

/* attached is the value that came in the option's own word, if any. */
static int take_option(struct reader *reader, struct match match, const char *attached,
                       struct error *err)
{
    bool needs_word = !attached && match.row->value && !match.row->value_is_optional;
    const char *value = needs_word ? next_word(reader) : attached;
    return record(reader->out, match, value, reader->origin, err);
}

static bool begins_with(const char *name, const char *prefix)
{
    return name && *prefix && strncmp(name, prefix, strlen(prefix)) == 0;
}

static int refuse_name(const struct option_group *groups, const char *name, struct error *err)
{
    autowords struct words longer = { 0 };
    struct spelling spelling = { .typed = name };
    FOR_EACH_OPTION(group, row, groups)
    {
        if (begins_with(row->name, name) || begins_with(row->alias, name))
            words_take(&longer, xasprintf(" --%s", row->name));
        spelling_offer(&spelling, row->name);
    }
    if (longer.count > 0) {
        autofree char *choices = join_with_commas(longer.items, longer.count);
        return error_set(err, EINVAL, "--%s is ambiguous; write one of%s", name, choices);
    }
    if (spelling.nearest)
        return error_set(err, EINVAL, "unknown option --%s; did you mean --%s?", name,
                         spelling.nearest);
    return error_set(err, EINVAL, "unknown option --%s; --help lists the options", name);
}

static struct match find_name(const struct option_group *groups, const char *name)
{
    struct match found = { 0 };
    size_t count = 0;
    FOR_EACH_OPTION(group, row, groups)
    {
        if (strcmp(row->name, name) == 0 || (row->alias && strcmp(row->alias, name) == 0))
            return (struct match){ row, group->target };
        if (begins_with(row->name, name) || begins_with(row->alias, name)) {
            found = (struct match){ row, group->target };
            count++;
        }
    }
    return count == 1 ? found : (struct match){ 0 };
}

static struct match find_letter(const struct option_group *groups, char letter)
{
    FOR_EACH_OPTION(group, row, groups)
    {
        if (row->letter == letter)
            return (struct match){ row, group->target };
    }
    return (struct match){ 0 };
}

static int read_long(struct reader *reader, const char *text, struct error *err)
{
    const char *equals = strchrnul(text, '=');
    autofree char *name = xstrndup(text, (size_t)(equals - text));
    struct match match = find_name(reader->groups, name);
    if (!match.row)
        return refuse_name(reader->groups, name, err);
    return take_option(reader, match, *equals ? equals + 1 : NULL, err);
}

static int read_letters(struct reader *reader, const char *letters, struct error *err)
{
    for (const char *at = letters; *at; at++) {
        struct match match = find_letter(reader->groups, *at);
        if (!match.row)
            return error_set(err, EINVAL, "unknown option -%s; --help lists the options", at);
        if (match.row->value)
            return take_option(reader, match, at[1] ? at + 1 : NULL, err);
        if (take_option(reader, match, NULL, err) < 0)
            return -err->code;
    }
    return 0;
}

/* The option that a word spells, or NULL if it is an operand. Only the dashes and the name are
 * taken as pasted text: a value may be a file name, whose bytes matter. */
static char *spell_option(struct reader *reader, const char *word)
{
    size_t head_length = strcspn(word, "=");
    const char *gap = memmem(word, head_length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    if (word[0] == '-' && word[1] != '-' && word[1] > 0 && gap != word + 2)
        return xstrdup(word);

    autofree char *head = xstrndup(word, gap ? (size_t)(gap - word) : head_length);
    autofree char *plain = text_unpaste(head);
    if (plain[0] != '-' || !plain[1])
        return NULL;
    if (!gap)
        return xasprintf("%s%s", plain, word + head_length);
    if (gap[strlen(NO_BREAK_SPACE)])
        reader->leftover = gap + strlen(NO_BREAK_SPACE);
    return take_pointer(&plain);
}

int options_read(const struct option_group *groups, const struct words *words,
                 enum operand_order order, const char *origin, struct arguments *out,
                 struct error *err)
{
    struct reader reader = { .groups = groups, .words = words, .origin = origin, .out = out };
    bool options_ended = false;
    for (const char *word; (word = next_word(&reader));) {
        autofree char *option = options_ended ? NULL : spell_option(&reader, word);
        if (!option) {
            words_add(&out->operands, word);
            options_ended |= order == OPERANDS_END_OPTIONS;
        } else if (strcmp(option, "--") == 0) {
            options_ended = true;
        } else if ((option[1] == '-' ? read_long(&reader, option + 2, err)
                                     : read_letters(&reader, option + 1, err)) < 0) {
            return origin ? error_prefix(err, "%s", origin) : -err->code;
        }
    }
    return 0;
}

static bool means_yes(const char *value)
{
    return !*value || strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0 ||
           strcmp(value, "1") == 0;
}

static bool means_no(const char *value)
{
    return strcasecmp(value, "no") == 0 || strcasecmp(value, "false") == 0 ||
           strcmp(value, "0") == 0;
}

int options_read_environment(const struct option_group *groups, struct arguments *out,
                             struct error *err)
{
    FOR_EACH_OPTION(group, row, groups)
    {
        const char *value = row->variable ? getenv(row->variable) : NULL;
        bool is_switch = !row->lacking && (!row->value || row->value_is_optional);
        if (!value || (is_switch ? means_no(value) : !*value))
            continue;
        if (is_switch && means_yes(value))
            value = NULL;
        if (record(out, (struct match){ row, group->target }, value, row->variable, err) < 0)
            return error_prefix(err, "%s", row->variable);
    }
    return 0;
}

static int check_rival(const struct arguments *arguments, const struct option_use *use,
                       struct error *err)
{
    autowords struct words rivals = { 0 };
    words_split(&rivals, use->row->rival ?: "");
    for (const struct option_use *other = arguments->uses; other < use; other++)
        if (words_contain(&rivals, other->row->name))
            return error_set(err, EINVAL, "--%s and --%s exclude each other; keep one",
                             other->row->name, use->row->name);
    return 0;
}

static int parse_use(struct option_use *use, struct error *err)
{
    if (use->row->parse(use->value, use->field, err) == 0)
        return 0;
    if (use->value) {
        autofree char *typed = use->value;
        use->value = text_unpaste(typed);
        if (strcmp(typed, use->value) != 0 && use->row->parse(use->value, use->field, err) == 0)
            return 0;
    }
    return error_prefix(err, "--%s", use->row->name);
}

int options_apply(struct arguments *arguments, struct error *err)
{
    for (size_t i = 0; i < arguments->count; i++) {
        struct option_use *use = &arguments->uses[i];
        if (check_rival(arguments, use, err) < 0 || parse_use(use, err) < 0)
            return use->origin ? error_prefix(err, "%s", use->origin) : -err->code;
    }
    return 0;
}

int option_flag(const char *value, void *field, struct error *err)
{
    *(bool *)field = true;
    return 0;
}

int option_text(const char *value, void *field, struct error *err)
{
    *(const char **)field = *value ? value : NULL;
    return 0;
}

int option_words(const char *value, void *field, struct error *err)
{
    words_clear(field);
    return option_more_words(value, field, err);
}

/* An empty list would lift a filter: scancel -u "$UNSET" must not select everybody's jobs. */
int option_more_words(const char *value, void *field, struct error *err)
{
    if (!value[strspn(value, ", ")])
        return error_set(err, EINVAL, "the list is empty");
    words_split(field, value);
    return 0;
}
