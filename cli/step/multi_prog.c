#include "cli/step/multi_prog.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r"

struct lines {
    const char *rest;
    unsigned number;
};

/* The next line that says something, joined to those that a backslash continues it with. The caller
 * frees it. */
static char *next_line(struct lines *lines)
{
    while (*lines->rest) {
        autofree char *line = NULL;
        size_t length = 0;
        FILE *stream = xmemstream(&line, &length);
        const char *at = lines->rest + strspn(lines->rest, BLANKS);
        for (lines->number++; *at && *at != '\n'; at++) {
            if (at[0] == '\\' && at[1] == '\n') {
                at++;
                lines->number++;
            } else {
                fputc(*at, stream);
            }
        }
        fclose(stream);
        lines->rest = at + (*at != '\0');
        if (*line && *line != '#')
            return take_pointer(&line);
    }
    return NULL;
}

/* Reads "3" or "3-5", and any comma after it. */
static bool read_range(const char **at, unsigned long *first, unsigned long *last)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**at))
        return false;
    *first = *last = strtoul(*at, &end, 10);
    if (end[0] == '-' && isdigit((unsigned char)end[1]))
        *last = strtoul(end + 1, &end, 10);
    *at = end + (*end == ',');
    return *first <= *last && *last < INT32_MAX && (*end == ',' || strchr(BLANKS, *end));
}

/* Returns the end of the word, or NULL if a quote is left open. */
static const char *print_word(FILE *stream, const char *at, unsigned long rank, unsigned long place)
{
    char quote = '\0';
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (quote != '\'' && at[0] == '\\' && at[1])
            fputc(*++at, stream);
        else if (!quote && at[0] == '%' && (at[1] == 't' || at[1] == 'o'))
            fprintf(stream, "%lu", *++at == 't' ? rank : place);
        else
            fputc(*at, stream);
    }
    return quote ? NULL : at;
}

static int build_command(const char *text, unsigned long rank, unsigned long place,
                         struct words *command, struct error *err)
{
    if (command->count > 0)
        return error_set(err, EINVAL, "task %lu has a command already", rank);
    while (*(text += strspn(text, BLANKS))) {
        char *word = NULL;
        size_t length = 0;
        FILE *stream = xmemstream(&word, &length);
        text = print_word(stream, text, rank, place);
        fclose(stream);
        words_take(command, word);
        if (!text)
            return error_set(err, EINVAL, "a quote is not closed");
    }
    return command->count ? 0 : error_set(err, EINVAL, "no command follows the ranks");
}

static int apply_line(const char *line, struct words *commands, uint32_t tasks, struct error *err)
{
    const char *command = line + strcspn(line, BLANKS);
    unsigned long place = 0;
    if (line[0] == '*' && command == line + 1) {
        for (uint32_t rank = 0; rank < tasks; rank++)
            if (!commands[rank].count &&
                build_command(command, rank, place++, &commands[rank], err) < 0)
                return -err->code;
        return 0;
    }
    for (const char *at = line; at < command;) {
        unsigned long first = 0;
        unsigned long last = 0;
        if (!read_range(&at, &first, &last))
            return error_set(err, EINVAL, "\"%.*s\" is not * or a list of ranks, such as 0,2-5",
                             (int)(command - line), line);
        for (unsigned long rank = first; rank <= last && rank < tasks; rank++)
            if (build_command(command, rank, place + rank - first, &commands[rank], err) < 0)
                return -err->code;
        place += last - first + 1;
    }
    return 0;
}

int multi_prog_parse(const char *text, const char *name, struct words *commands, uint32_t tasks,
                     struct error *err)
{
    struct lines lines = { .rest = text };
    for (;;) {
        autofree char *line = next_line(&lines);
        if (!line)
            break;
        if (apply_line(line, commands, tasks, err) < 0)
            return error_prefix(err, "%s:%u", name, lines.number);
    }
    for (uint32_t rank = 0; rank < tasks; rank++)
        if (commands[rank].count == 0)
            return error_set(err, EINVAL, "%s has no command for task %u", name, rank);
    return 0;
}

uint32_t multi_prog_count(const char *text)
{
    struct lines lines = { .rest = text };
    for (uint32_t count = 0;;) {
        autofree char *line = next_line(&lines);
        if (!line || *line == '*')
            return line ? 0 : count;
        unsigned long first = 0;
        unsigned long last = 0;
        for (const char *at = line; read_range(&at, &first, &last);)
            count = last >= count ? (uint32_t)last + 1 : count;
    }
}
