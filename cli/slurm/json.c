#include "cli/slurm/json.h"

#include <string.h>
#include <sys/wait.h>

#include "common/hostlist.h"

#define REPLACEMENT_CHARACTER "\ufffd"

enum {
    MAX_CHARACTER_BYTES = 4
};

static void *allocate(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

/* Only ASCII comes out, so that no name can drive a terminal. */
static void print_nested(json_t *value, const char *indent)
{
    autofree char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        fputs_unlocked(line, stdout);
        fputs_unlocked(rest ? indent : "", stdout);
    }
    json_decref(value);
}

struct json_document json_document_begin(const char *key)
{
    json_set_alloc_funcs(allocate, free);
    printf("{\n  \"%s\": [", key);
    return (struct json_document){ 0 };
}

void json_document_add(struct json_document *document, json_t *item)
{
    fputs(document->count++ ? ",\n    " : "\n    ", stdout);
    print_nested(item, "\n    ");
}

void json_document_end(const struct json_document *document, const char *cluster)
{
    json_t *meta = json_object();
    json_put_text(meta, "plugin/data_parser", "data_parser/" JSON_FORMAT_VERSION);
    json_put_text(meta, "slurm/version/major", "24");
    json_put_text(meta, "slurm/version/minor", "11");
    json_put_text(meta, "slurm/version/micro", "0");
    json_put_text(meta, "slurm/release", "24.11.0");
    json_put_text(meta, "slurm/cluster", cluster);
    printf("%s],\n  \"meta\": ", document->count ? "\n  " : "");
    print_nested(meta, "\n  ");
    puts(",\n  \"errors\": [],\n  \"warnings\": []\n}");
}

void json_put(json_t *object, const char *path, json_t *value)
{
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        size_t length = (size_t)(slash - path);
        if (!json_object_getn(object, path, length))
            json_object_setn_new_nocheck(object, path, length, json_object());
        object = json_object_getn(object, path, length);
    }
    json_object_set_new_nocheck(object, path, value);
}

void json_put_count(json_t *object, const char *path, uint64_t count)
{
    json_put(object, path, json_integer((json_int_t)count));
}

void json_put_text(json_t *object, const char *path, const char *text)
{
    json_put(object, path, json_of_text(text));
}

void json_put_field(json_t *object, const char *path, field_text *text, const void *row)
{
    struct cell cell = { 0 };
    json_put_text(object, path, text(row, &cell));
    cell_clear(&cell);
}

/* 0 if jansson takes no character there. */
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= strnlen(text, MAX_CHARACTER_BYTES); length++) {
        json_auto_t *character = json_stringn(text, length);
        if (character)
            return length;
    }
    return 0;
}

json_t *json_of_text(const char *text)
{
    json_t *string = json_string(text ?: "");
    if (string || !text)
        return string;
    autofree char *mended = xcalloc(strlen(text) + 1, strlen(REPLACEMENT_CHARACTER));
    for (char *end = mended; *text;) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT_CHARACTER);
        text += length ?: 1;
    }
    return json_string(mended);
}

json_t *json_of_texts(char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_of_text(texts[i]));
    return list;
}

json_t *json_of_flags(const char *flags)
{
    json_t *list = json_array();
    autofree char *copy = xstrdup(flags);
    for (char *rest = copy, *flag; (flag = strsep(&rest, "+"));)
        json_array_append_new(list, json_of_text(flag));
    return list;
}

json_t *json_of_hosts(const char *host_list)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    struct error err;
    return hostlist_expand(host_list, &list, &err) < 0 ? json_array()
                                                       : json_of_texts(list.names, list.count);
}

static json_t *number_with(bool is_set, bool is_infinite, uint64_t number)
{
    return json_pack("{sb sb sI}", "set", is_set, "infinite", is_infinite, "number",
                     (json_int_t)(is_set ? number : 0));
}

json_t *json_of_number(uint64_t number)
{
    return number_with(true, false, number);
}

json_t *json_of_optional(bool is_set, uint64_t number)
{
    return number_with(is_set, false, number);
}

json_t *json_of_limit(uint64_t limit)
{
    return number_with(limit != 0, limit == 0, limit);
}

json_t *json_of_instant(int64_t unix_ms)
{
    return json_of_number((uint64_t)unix_ms / 1000);
}

json_t *json_of_time_limit(uint32_t seconds)
{
    return json_of_limit(((uint64_t)seconds + 59) / 60);
}

json_t *json_of_wait_status(int status, bool has_ended)
{
    status = has_ended ? status : 0;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    json_t *code = json_object();
    json_put(code, "status", json_of_flags(signal ? "SIGNALED" : status ? "ERROR" : "SUCCESS"));
    json_put(code, "return_code", json_of_optional(!signal, (uint64_t)WEXITSTATUS(status)));
    json_put(code, "signal/id", json_of_optional(signal, (uint64_t)signal));
    json_put_text(code, "signal/name", signal ? sigabbrev_np(signal) : NULL);
    return code;
}
