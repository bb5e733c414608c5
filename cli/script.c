#include "cli/script.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/message.h"
#include "common/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool script_next_line(const struct script *script, struct script_line *line)
{
    size_t offset = line->start ? (size_t)(line->start - script->bytes) + line->length + 1 : 0;
    if (offset >= script->size)
        return false;
    line->start = script->bytes + offset;
    const char *newline = memchr(line->start, '\n', script->size - offset);
    line->length = newline ? (size_t)(newline - line->start) : script->size - offset;
    line->number++;
    return true;
}

char *script_line_text(const struct script_line *line)
{
    autofree char *raw = xstrndup(line->start, line->length);
    return text_unpaste(raw);
}

bool line_is_command(const char *text)
{
    char first = text[strspn(text, " \t\r\f\v")];
    return first && first != '#';
}

static bool begins_with(const struct script *script, const char *mark)
{
    return strncmp(script->bytes, mark, strlen(mark)) == 0;
}

/* Text has no control characters but those of layout, the bell and escape. */
static bool is_binary(const struct script_line *line)
{
    for (size_t i = 0; i < line->length; i++) {
        unsigned char byte = (unsigned char)line->start[i];
        if (byte < '\a' || (byte > '\r' && byte < ' ' && byte != '\033'))
            return true;
    }
    return false;
}

static bool ends_in_cr(const struct script_line *line)
{
    return line->length > 0 && line->start[line->length - 1] == '\r';
}

/* Only the head counts: further down, a CR may be data in a here-document. */
static bool saved_with_crlf(const struct script *script)
{
    for (struct script_line line = { 0 }; script_next_line(script, &line);) {
        if (ends_in_cr(&line))
            return true;
        autofree char *text = script_line_text(&line);
        if (line_is_command(text))
            break;
    }
    return false;
}

/* The #! line is taken as pasted text, since no shell is there to say what is wrong with it. */
static void clean_lines(struct script *script)
{
    bool drop_cr = saved_with_crlf(script);
    struct script clean = { .name = script->name };
    FILE *stream = xmemstream(&clean.bytes, &clean.size);
    struct script_line line = { 0 };
    script_next_line(script, &line);
    autofree char *first = script_line_text(&line);
    fputs(first, stream);

    const char *rest = line.start + line.length;
    while (drop_cr && script_next_line(script, &line) && !is_binary(&line)) {
        fwrite(rest, 1, 1 + line.length - ends_in_cr(&line), stream);
        rest = line.start + line.length;
    }
    fwrite(rest, 1, script->size - (size_t)(rest - script->bytes), stream);
    fclose(stream);
    free(script->bytes);
    *script = clean;
}

static int check_kind(const struct script *script, struct error *err)
{
    const char *name = script->name;
    const char *bytes = script->bytes;
    if (strspn(bytes, " \t\r\n") == script->size)
        return error_set(err, ENOEXEC, "%s is empty; a job needs a script, or --wrap=COMMAND",
                         name);
    if (begins_with(script, "\xff\xfe") || begins_with(script, "\xfe\xff") ||
        (script->size >= 4 && (memcmp(bytes, "#\0!\0", 4) == 0 || memcmp(bytes, "\0#\0!", 4) == 0)))
        return error_set(err, ENOEXEC, "%s is saved as UTF-16; save it as UTF-8", name);

    struct script_line first = { 0 };
    script_next_line(script, &first);
    if (is_binary(&first))
        return error_set(err, ENOEXEC,
                         "%s is a binary file, not a script; to run a program, use --wrap=PROGRAM",
                         name);
    if (!begins_with(script, "#!"))
        return error_set(err, ENOEXEC,
                         "%s does not start with #! and an interpreter; make its first line, say, "
                         "#!/bin/bash",
                         name);
    if (first.length > 0 && memchr(first.start, '\r', first.length - 1))
        return error_set(err, ENOEXEC, "%s has lines that end in CR alone; save it with LF", name);
    if (2 + strspn(bytes + 2, " \t\r") >= first.length)
        return error_set(err, ENOEXEC, "%s names no interpreter after #!; write, say, #!/bin/bash",
                         name);
    return 0;
}

int script_adopt(const char *name, char *bytes, size_t size, struct script *out, struct error *err)
{
    struct script script = { .name = name, .bytes = bytes, .size = size };
    if (begins_with(&script, BYTE_ORDER_MARK)) {
        script.size -= strlen(BYTE_ORDER_MARK);
        memmove(bytes, bytes + strlen(BYTE_ORDER_MARK), script.size + 1);
    }
    if (check_kind(&script, err) < 0) {
        script_clear(&script);
        return -err->code;
    }
    clean_lines(&script);
    *out = script;
    return 0;
}

int script_load(const char *path, struct script *out, struct error *err)
{
    /* /dev/stdin cannot be opened if it is a socket, or a pipe that another user made. */
    bool from_stdin = !path || strcmp(path, "/dev/stdin") == 0;
    const char *name = from_stdin ? "standard input" : path;
    autoclose int fd = from_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (!from_stdin && fd < 0)
        return error_from_errno(err, "Unable to open file %s", path);

    char *bytes = NULL;
    size_t size = 0;
    int result = fd_read_all(from_stdin ? STDIN_FILENO : fd, MAX_SCRIPT_BYTES, &bytes, &size);
    if (result == -EFBIG)
        return error_set(err, EFBIG,
                         "%s is larger than the limit of %d MiB; keep its data in another file",
                         name, MAX_SCRIPT_BYTES >> 20);
    if (result < 0)
        return error_set(err, -result, "cannot read %s: %s", name, strerror(-result));
    return script_adopt(name, bytes, size, out, err);
}

struct script script_wrap(const char *command)
{
    char *bytes = xasprintf("#!/bin/sh\n%s\n", command);
    return (struct script){ .name = "--wrap", .bytes = bytes, .size = strlen(bytes) };
}

void script_clear(struct script *script)
{
    free(script->bytes);
    *script = (struct script){ 0 };
}
