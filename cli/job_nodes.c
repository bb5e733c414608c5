#include "cli/job_nodes.h"

#include <fcntl.h>
#include <string.h>

#include "cli/job_values.h"
#include "common/file.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MAX_NODE_FILE_BYTES = 16 << 20
};

/* Names stand on lines or between commas, "#" starts a comment, and "n1*4" is n1. */
static int read_node_file(const char *path, char **out, struct error *err)
{
    autofree char *text = NULL;
    if (file_read(AT_FDCWD, path, MAX_NODE_FILE_BYTES, &text, NULL, err) < 0)
        return -err->code;
    autowords struct words names = { 0 };
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        autofree char *plain = text_unpaste(strsep(&line, "#"));
        words_split(&names, plain);
    }
    if (names.count == 0)
        return error_set(err, EINVAL, "%s names no node", path);
    for (size_t i = 0; i < names.count; i++)
        *strchrnul(names.items[i], '*') = '\0';
    *out = join_with_commas(names.items, names.count);
    return 0;
}

static int parse_nodes(struct job_options *job, const char *value, bool is_file, char **field,
                       struct error *err)
{
    char *listed = NULL;
    if (is_file) {
        if (read_node_file(value, &listed, err) < 0)
            return -err->code;
        words_take(&job->texts, listed);
    }
    cleanup_with(hostlist_clear) struct hostlist hosts = { 0 };
    return hostlist_expand(listed ?: value, &hosts, err)
               ?: option_text(listed ?: value, field, err);
}

int job_parse_node_list(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    return parse_nodes(job, value, strchr(value, '/'), &job->request.required_nodes, err);
}

int job_parse_node_file(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    return parse_nodes(job, value, true, &job->request.required_nodes, err);
}

int job_parse_excluded_nodes(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    return parse_nodes(job, value, strchr(value, '/'), &job->request.excluded_nodes, err);
}

int job_parse_threads_per_core(const char *value, void *field, struct error *err)
{
    struct job_options *job = field;
    uint32_t threads = 0;
    if (job_parse_count(value, &threads, err) < 0 ||
        job_parse_hint(threads == 1 ? "nomultithread" : "multithread", job, err) < 0)
        return -err->code;
    job->request.min_threads_per_core = threads;
    return 0;
}

static bool means_any(const char *level)
{
    return !level || !*level || strcmp(level, "*") == 0;
}

int job_parse_node_info(const char *value, void *field, struct error *err)
{
    JobRequest *request = &((struct job_options *)field)->request;
    autofree char *copy = xstrdup(value);
    char *threads = copy;
    const char *sockets = strsep(&threads, ":");
    const char *cores = strsep(&threads, ":");
    if ((!means_any(sockets) && job_parse_count(sockets, &request->min_sockets, err) < 0) ||
        (!means_any(cores) && job_parse_count(cores, &request->min_cores_per_socket, err) < 0) ||
        (!means_any(threads) && job_parse_threads_per_core(threads, field, err) < 0))
        return error_set(err, EINVAL, "\"%s\" is not SOCKETS[:CORES[:THREADS]], as 2:16:1 is",
                         value);
    return 0;
}

int job_parse_tmp_disk(const char *value, void *field, struct error *err)
{
    return parse_size(value, &((struct job_options *)field)->request.min_tmp_disk_mib, err);
}

static uint64_t capped(uint64_t count)
{
    return count < INT32_MAX ? count : INT32_MAX;
}

void job_nodes_imply_tasks(JobRequest *request)
{
    if ((!request->min_sockets && !request->min_cores_per_socket) || request->tasks ||
        request->tasks_per_node || request->tasks_per_gpu)
        return;
    if (!request->min_nodes)
        request->min_nodes = request->max_nodes = 1;
    uint64_t cores =
        capped((uint64_t)(request->min_sockets ?: 1) * (request->min_cores_per_socket ?: 1));
    request->tasks = (uint32_t)capped(cores * request->min_nodes);
}
