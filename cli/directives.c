#include "cli/directives.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\f\v"

enum {
    MAX_IGNORED_LINES = 10
};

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

static int read_directive(const char *text, const char *origin, const struct option_group *groups,
                          struct arguments *out, struct error *err)
{
    autowords struct words words = { 0 };
    if (split_words(text, &words, err) < 0)
        return error_prefix(err, "%s", origin);
    if (options_read(groups, &words, OPERANDS_END_OPTIONS, origin, out, err) < 0)
        return -err->code;
    if (out->operands.count == 0)
        return 0;

    const char *stray = out->operands.items[0];
    if (strcasecmp(stray, "hetjob") == 0 || strcasecmp(stray, "packjob") == 0)
        return error_set(err, ENOTSUP, "%s: %s is not supported: Sublet has no heterogeneous jobs",
                         origin, stray);
    return error_set(err, EINVAL,
                     "%s: \"%s\" is not an option; write --name=value, with quotes around a value "
                     "that has spaces, and # before a comment",
                     origin, stray);
}

static bool has_mark(const char *text, const char *mark)
{
    return strncmp(text, mark, strlen(mark)) == 0;
}

static const char *why_ignored(const char *text, const char *mark, bool in_head)
{
    if (has_mark(text + strspn(text, BLANKS), mark))
        return in_head ? "it is indented" : "it comes after the first command";
    if (in_head && has_mark(text, "#PBS") && isblank((unsigned char)text[strlen("#PBS")]))
        return "#PBS lines are not read";
    return NULL;
}

int directives_read(const struct script *script, const char *mark,
                    const struct option_group *groups, struct arguments *out, struct words *ignored,
                    struct error *err)
{
    bool in_head = true;
    for (struct script_line line = { 0 }; script_next_line(script, &line);) {
        if (!in_head && !memmem(line.start, line.length, mark, strlen(mark)))
            continue;
        autofree char *text = script_line_text(&line);
        in_head = in_head && !line_is_command(text);
        if (in_head && has_mark(text, mark)) {
            autofree char *origin = xasprintf("%s:%u", script->name, line.number);
            if (read_directive(text + strlen(mark), origin, groups, out, err) < 0)
                return -err->code;
            continue;
        }
        const char *cause = why_ignored(text, mark, in_head);
        if (cause && ignored->count < MAX_IGNORED_LINES)
            words_take(ignored, xasprintf("%s:%u: this line is ignored, because %s", script->name,
                                          line.number, cause));
    }
    return 0;
}
