#include "cli/directives.h"

#include <ctype.h>
#include <string.h>

#include "common/text.h"

#define BLANKS " \t\r\f\v"

/* Quotes group and a backslash takes the next character as it is, inside quotes too. A bare "#"
 * starts a comment, even in the middle of a word. Nothing is expanded. */
static int split_words(const char *text, struct words *words, struct error *err)
{
    autofree char *word = xcalloc(strlen(text) + 1, 1);
    while (*(text += strspn(text, BLANKS)) && *text != '#') {
        size_t length = 0;
        char quote = 0;
        for (; *text && (quote || !strchr(BLANKS "#", *text)); text++) {
            if (*text == '\\' && text[1])
                word[length++] = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else if (*text != '\\')
                word[length++] = *text;
        }
        if (quote)
            return error_set(err, EINVAL, "the quote %c is not closed", quote);
        words_take(words, xstrndup(word, length));
    }
    return 0;
}

struct reader {
    const struct script *script;
    const char *mark;
    const struct option_group *groups;
    struct directives *out;
    unsigned first_command; /* Its line, or 0 until it is reached. */
};

static bool divides_parts(const struct words *operands)
{
    return words_contain_in_any_case(operands, "hetjob") ||
           words_contain_in_any_case(operands, "packjob");
}

static int read_directive(const struct reader *reader, const char *text, unsigned number,
                          struct error *err)
{
    autofree char *origin = xasprintf("%s:%u", reader->script->name, number);
    autowords struct words words = { 0 };
    if (split_words(text, &words, err) < 0)
        return error_prefix(err, "%s", origin);
    autoarguments struct arguments unused = { 0 };
    struct arguments *out = reader->out->second_part ? &unused : &reader->out->options;
    if (options_read(reader->groups, &words, OPERANDS_END_OPTIONS, origin, out, err) < 0)
        return -err->code;
    if (divides_parts(&out->operands))
        reader->out->second_part = reader->out->second_part ?: number;
    else if (out->operands.count > 0)
        return error_set(err, EINVAL,
                         "%s: \"%s\" is not an option; write --name=value, with quotes around a "
                         "value that has spaces, and # before a comment",
                         origin, out->operands.items[0]);
    return 0;
}

static bool has_mark(const char *text, const char *mark)
{
    return strncmp(text, mark, strlen(mark)) == 0;
}

/* The word after a comment's "#" signs, if an option follows it. The caller frees it. */
static char *word_before_option(const char *comment)
{
    const char *word = comment + strspn(comment, "#!" BLANKS);
    const char *end = word + strcspn(word, BLANKS);
    return *comment == '#' && end[strspn(end, BLANKS)] == '-' ? xstrndup(word, (size_t)(end - word))
                                                              : NULL;
}

static void note_line(const struct reader *reader, struct words *notes, unsigned number,
                      const char *cause)
{
    words_take(notes, xasprintf("%s:%u: this line is ignored, because %s", reader->script->name,
                                number, cause));
}

/* For a line that is no directive. */
static void note_lookalike(const struct reader *reader, const char *text, unsigned number)
{
    struct words *ignored = &reader->out->ignored;
    const char *name = reader->mark + 1;
    text += strspn(text, BLANKS);
    if (has_mark(text, reader->mark)) {
        autofree char *late =
            xasprintf("it comes after the first command, on line %u", reader->first_command);
        note_line(reader, ignored, number, reader->first_command ? late : "it is indented");
        return;
    }
    autofree char *word = reader->first_command ? NULL : word_before_option(text);
    if (!word)
        return;
    struct spelling spelling = { .typed = word };
    spelling_offer(&spelling, name);
    autofree char *misspelt = xasprintf("it does not begin with %s", reader->mark);
    autofree char *foreign = xasprintf("#%s lines are not read", word);
    if (strcmp(word, name) == 0)
        note_line(reader, &reader->out->disabled, number, misspelt);
    else if (spelling.nearest && isalpha((unsigned char)text[1]))
        note_line(reader, ignored, number, misspelt);
    else if (has_mark(text, "#PBS") || has_mark(text, "#BSUB") || has_mark(text, "#$"))
        note_line(reader, ignored, number, foreign);
}

int directives_read(const struct script *script, const char *mark,
                    const struct option_group *groups, struct directives *out, struct error *err)
{
    struct reader reader = { script, mark, groups, out, 0 };
    for (struct script_line line = { 0 }; script_next_line(script, &line);) {
        if (reader.first_command && !memmem(line.start, line.length, mark, strlen(mark)))
            continue;
        autofree char *text = script_line_text(&line);
        if (!reader.first_command && line_is_command(text))
            reader.first_command = line.number;
        if (reader.first_command || !has_mark(text, mark))
            note_lookalike(&reader, text, line.number);
        else if (read_directive(&reader, text + strlen(mark), line.number, err) < 0)
            return -err->code;
    }
    return 0;
}

void directives_clear(struct directives *directives)
{
    arguments_clear(&directives->options);
    words_clear(&directives->ignored);
    words_clear(&directives->disabled);
    directives->second_part = 0;
}
