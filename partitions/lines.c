#include "partitions/lines.h"

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <string.h>

#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#define WILDCARDS "*?["

enum {
    MAX_TOTAL_BYTES = 64 << 20,
    MAX_FILES = 10000,
    MAX_INCLUDE_DEPTH = 16,
};

struct reading {
    const struct line_reader *reader;
    size_t bytes, files; /* So far. */
};

/* A file that is being read, and those that include it. */
struct source {
    const char *path;
    const char *real_path; /* NULL for a text that has no file. */
    const struct source *parent;
    unsigned depth;
};

static int read_text(struct reading *reading, const struct source *source, const char *text,
                     struct error *err);

int error_at(struct error *err, struct origin origin)
{
    return error_prefix(err, "%s:%u", origin.file, origin.line);
}

static int check_is_text(const char *path, const char *data, size_t size, struct error *err)
{
    bool has_mark = g_str_has_prefix(data, "\xff\xfe") || g_str_has_prefix(data, "\xfe\xff");
    if (!has_mark && strlen(data) == size)
        return 0;
    bool alternates =
        size >= 4 && !data[0] != !data[1] && !data[2] == !data[0] && !data[3] == !data[1];
    if (has_mark || alternates)
        error_set(err, EILSEQ, "the file is in UTF-16 or UTF-32; save it as UTF-8");
    else
        error_set(err, EILSEQ, "the file is binary (it has a NUL byte); save it as plain text");
    struct origin origin = { .file = path, .line = 1 };
    for (; !has_mark && *data; data++)
        origin.line += *data == '\n';
    return error_at(err, origin);
}

static int check_inclusion(const struct reading *reading, const struct source *source,
                           struct error *err)
{
    for (const struct source *above = source->parent; above; above = above->parent)
        if (source->real_path && g_strcmp0(above->real_path, source->real_path) == 0)
            return error_set(err, ELOOP, "%s includes itself; remove this Include", source->path);
    if (source->depth > MAX_INCLUDE_DEPTH)
        return error_set(err, ELOOP, "Includes nest more than %d deep; flatten them",
                         MAX_INCLUDE_DEPTH);
    if (reading->files > MAX_FILES || reading->bytes > MAX_TOTAL_BYTES)
        return error_set(err, E2BIG, "more than %d files or %d MiB are included; include less",
                         MAX_FILES, MAX_TOTAL_BYTES >> 20);
    return 0;
}

/* `include` is the place that names the file, if it has a parent. */
static int read_file(struct reading *reading, const char *path, const struct source *parent,
                     const struct origin *include, struct error *err)
{
    autofree char *real_path = realpath(path, NULL);
    struct source source = {
        .path = g_string_chunk_insert_const(reading->reader->strings, path),
        .real_path = real_path,
        .parent = parent,
        .depth = parent ? parent->depth + 1 : 0,
    };
    autofree char *data = NULL;
    size_t size = 0;
    if (check_inclusion(reading, &source, err) < 0 ||
        file_read(AT_FDCWD, path, MAX_TOTAL_BYTES, &data, &size, err) < 0)
        return include ? error_at(err, *include) : -err->code;
    if (check_is_text(source.path, data, size, err) < 0)
        return -err->code;
    reading->files++;
    reading->bytes += size;
    return read_text(reading, &source, data, err);
}

/* What an Include names, as a path. For glob(), the includer's folder has to be escaped. */
static char *included_path(const struct reading *reading, const char *includer, const char *name,
                           bool for_glob)
{
    GString *path = g_string_new(name);
    g_string_replace(path, "%c", *reading->reader->cluster_name, 0);
    const char *slash = *name == '/' ? NULL : strrchr(includer, '/');
    for (size_t i = slash ? (size_t)(slash - includer) + 1 : 0; i-- > 0;) {
        g_string_prepend_c(path, includer[i]);
        if (for_glob && strchr(WILDCARDS "\\", includer[i]))
            g_string_prepend_c(path, '\\');
    }
    return g_string_free(path, FALSE);
}

static int include(struct reading *reading, const struct source *source, const char *name,
                   struct origin origin, struct error *err)
{
    if (*name == '\0') {
        error_set(err, EINVAL, "Include needs a file, as in \"Include nodes.conf\"");
        return error_at(err, origin);
    }
    bool is_pattern = strpbrk(name, WILDCARDS);
    g_autofree char *path = included_path(reading, source->path, name, is_pattern);
    if (!is_pattern)
        return read_file(reading, path, source, &origin, err);

    cleanup_with(globfree) glob_t found = { 0 };
    int outcome = glob(path, GLOB_ERR, NULL, &found);
    if (outcome != 0 && outcome != GLOB_NOMATCH) {
        error_from_errno(err, "cannot list the folder of %s", path);
        return error_at(err, origin);
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (read_file(reading, found.gl_pathv[i], source, &origin, err) < 0)
            return -err->code;
    return 0;
}

/* The file that a line includes, which the caller frees; NULL for any other line. */
static char *include_argument(const char *text)
{
    size_t length = strcspn(text, " \t=");
    if (length != strlen("Include") || g_ascii_strncasecmp(text, "Include", length) != 0)
        return NULL;
    const char *name = text + length + strspn(text + length, " \t=");
    if (*name == '"')
        return xstrndup(name + 1, strcspn(name + 1, "\""));
    return g_strchomp(xstrdup(name));
}

static int dispatch(struct reading *reading, const struct source *source, const struct line *line,
                    struct error *err)
{
    const char *start = line->text + strspn(line->text, " \t");
    if (*start == '\0')
        return 0;
    autofree char *name = include_argument(start);
    if (name)
        return include(reading, source, name, line->origin, err);
    return reading->reader->handle(reading->reader->context, line, err);
}

/* A "#" in quotes or after a backslash starts no comment. */
static void cut_comment(char *text)
{
    char *end = text;
    for (bool quoted = false; *text && (*text != '#' || quoted); text++) {
        if (text[0] == '\\' && text[1] == '#')
            text++;
        quoted ^= *text == '"';
        *end++ = *text;
    }
    *end = '\0';
}

/* Moves one physical line to the end of `joined`. Returns whether the next one continues it. */
static bool take_physical_line(const char **cursor, GString *joined)
{
    size_t length = strcspn(*cursor, "\r\n");
    autofree char *raw = xstrndup(*cursor, length);
    *cursor += length;
    *cursor += **cursor == '\r';
    *cursor += **cursor == '\n';

    autofree char *text = text_unpaste(raw);
    cut_comment(text);
    g_strchomp(text);
    if (joined->len > 0 && joined->str[joined->len - 1] == ',')
        g_strchug(text); /* A list may go on in an indented line. */
    bool continues = g_str_has_suffix(text, "\\");
    g_string_append_len(joined, text, (gssize)strlen(text) - continues);
    return continues;
}

static int read_text(struct reading *reading, const struct source *source, const char *text,
                     struct error *err)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    g_autoptr(GArray) joints = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (unsigned number = 1; *text; number += 1 + joints->len) {
        g_string_truncate(joined, 0);
        g_array_set_size(joints, 0);
        while (take_physical_line(&text, joined))
            g_array_append_val(joints, joined->len);
        struct line line = {
            .text = joined->str,
            .origin = { .file = source->path, .line = number },
            .joints = (const size_t *)joints->data,
            .joint_count = joints->len,
        };
        if (dispatch(reading, source, &line, err) < 0)
            return -err->code;
    }
    return 0;
}

int lines_read(const struct line_reader *reader, const char *path, const char *text,
               struct error *err)
{
    struct reading reading = { .reader = reader };
    if (!text)
        return read_file(&reading, path, NULL, NULL, err);
    autofree char *real_path = realpath(path, NULL);
    struct source source = {
        .path = g_string_chunk_insert_const(reader->strings, path),
        .real_path = real_path,
    };
    return read_text(&reading, &source, text, err);
}
