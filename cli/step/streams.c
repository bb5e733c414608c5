#include "cli/step/streams.h"

#include <fcntl.h>
#include <string.h>

#include "common/job_files.h"
#include "common/memory.h"

#define NOWHERE "/dev/null"
#define DIGITS "0123456789"

enum {
    MAX_WIDTH = 10
};

/* Who shares a file, from the most tasks to the fewest. */
enum reach {
    WHOLE_STEP,
    ONE_NODE,
    ONE_TASK
};

struct planner {
    const struct stream_options *options;
    const JobInfo *job;
    const StepLayout *layout;
    const char *work_dir;
    struct streams *streams;

    uint32_t node; /* Of the task in hand. */
    uint32_t rank;
    struct route latest[3]; /* For each stream, the file that was last opened or emptied. */
};

/* Returns false for a letter that means the same in a step as in its job. */
static bool print_field(FILE *stream, char letter, int width, const struct planner *planner,
                        enum reach *reach)
{
    const JobStatus *status = planner->job->status;
    if (letter == 't')
        fprintf(stream, "%0*u", width, planner->rank);
    else if (letter == 'n')
        fprintf(stream, "%0*u", width, planner->node);
    else if (letter == 'N')
        fputs(status->shares[planner->layout->nodes[planner->node]->share]->node, stream);
    else if (letter == 's')
        fprintf(stream, "%0*u", width, planner->layout->id);
    else if (letter == 'J')
        fprintf(stream, "%0*u.%u", width, status->id, planner->layout->id);
    else
        return false;
    if (letter == 't')
        *reach = ONE_TASK;
    else if ((letter == 'n' || letter == 'N') && *reach == WHOLE_STEP)
        *reach = ONE_NODE;
    return true;
}

static char *expand_step_fields(const struct planner *planner, const char *pattern,
                                enum reach *reach)
{
    if (strchr(pattern, '\\'))
        return xstrdup(pattern);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    while (*pattern) {
        size_t span = 1;
        bool is_printed = false;
        if (*pattern == '%') {
            const char *letter = pattern + 1 + strspn(pattern + 1, DIGITS);
            unsigned long width = letter > pattern + 1 ? strtoul(pattern + 1, NULL, 10) : 0;
            is_printed = print_field(stream, *letter, width < MAX_WIDTH ? (int)width : MAX_WIDTH,
                                     planner, reach);
            span = (size_t)(letter - pattern) + (*letter != '\0');
        }
        if (!is_printed)
            fwrite(pattern, 1, span, stream);
        pattern += span;
    }
    fclose(stream);
    return text;
}

/* What is left of the pattern after the step's fields is expanded as the job's own would be. */
static char *expand(const struct planner *planner, const char *pattern, enum reach *reach)
{
    autofree char *rest = expand_step_fields(planner, pattern, reach);
    JobRequest request = *planner->job->submission->request;
    request.stdout_pattern = rest;
    request.work_dir = (char *)planner->work_dir;
    Submission submission = *planner->job->submission;
    submission.request = &request;
    JobInfo job = *planner->job;
    job.submission = &submission;
    return job_stdout_path(&job);
}

static const struct route *find_latest(const struct planner *planner, int stream, const char *path)
{
    int first = stream == STDIN_FILENO ? stream : STDOUT_FILENO;
    for (const struct route *file = &planner->latest[first]; file <= &planner->latest[stream];
         file++)
        if (file->path && strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

static void remember(struct planner *planner, int stream, const char *path, int fd)
{
    free(planner->latest[stream].path);
    planner->latest[stream] = (struct route){ xstrdup(path), fd };
}

static int open_here(struct planner *planner, int stream, const char *path, struct error *err)
{
    const struct route *known = find_latest(planner, stream, path);
    if (known && known->fd >= 0)
        return known->fd;
    int writing = O_WRONLY | O_CREAT | O_APPEND | (planner->options->appends ? 0 : O_TRUNC);
    int flags = (stream == STDIN_FILENO ? O_RDONLY : writing) | O_CLOEXEC | O_NOCTTY;
    int fd = (int)TEMP_FAILURE_RETRY(open(path, flags, 0666));
    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);
    struct streams *streams = planner->streams;
    streams->opened = xreallocarray(streams->opened, streams->opened_count + 1, sizeof(int));
    streams->opened[streams->opened_count++] = fd;
    remember(planner, stream, path, fd);
    return fd;
}

/* A file that is missing here, or is no plain file, is left to the agent. */
static int empty_once(struct planner *planner, int stream, const char *path, struct error *err)
{
    if (planner->options->appends || find_latest(planner, stream, path))
        return 0;
    if (truncate(path, 0) < 0 && errno != ENOENT && errno != EINVAL)
        return error_from_errno(err, "cannot empty %s", path);
    remember(planner, stream, path, -1);
    return 0;
}

static int route_to_file(struct planner *planner, int stream, const char *pattern,
                         enum reach *reach, struct error *err)
{
    struct route *route = &planner->streams->tasks[planner->rank].streams[stream];
    autofree char *path = expand(planner, pattern, reach);
    if (*reach == WHOLE_STEP || (stream != STDIN_FILENO && planner->options->labels)) {
        route->fd = open_here(planner, stream, path, err);
        return route->fd < 0 ? route->fd : 0;
    }
    route->path = take_pointer(&path);
    return 0;
}

static int route_stream(struct planner *planner, int stream, const char *choice, enum reach *reach,
                        struct error *err)
{
    struct route *route = &planner->streams->tasks[planner->rank].streams[stream];
    *route = (struct route){ .fd = -1 };
    bool is_number = choice && !choice[strspn(choice, DIGITS)];
    unsigned long chosen = is_number ? strtoul(choice, NULL, 10) : 0;
    if (chosen >= planner->layout->tasks)
        return error_set(err, EINVAL, "there is no task %s; for a file of that name, write ./%s",
                         choice, choice);
    if (!choice || strcasecmp(choice, "all") == 0 || (is_number && chosen == planner->rank))
        route->fd = stream;
    else if (is_number || strcasecmp(choice, "none") == 0 || strcmp(choice, NOWHERE) == 0)
        route->path = xstrdup(NOWHERE);
    else
        return route_to_file(planner, stream, choice, reach, err);
    return 0;
}

static int route_task(struct planner *planner, struct error *err)
{
    const struct stream_options *options = planner->options;
    const char *choices[] = { options->input, options->output, options->error ?: options->output };
    enum reach reaches[] = { WHOLE_STEP, WHOLE_STEP, WHOLE_STEP };
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (route_stream(planner, stream, choices[stream], &reaches[stream], err) < 0)
            return -err->code;

    struct task_routes *task = &planner->streams->tasks[planner->rank];
    if (!task->streams[STDIN_FILENO].path)
        planner->streams->input_fd = task->streams[STDIN_FILENO].fd;
    bool shares_a_file = reaches[STDOUT_FILENO] == ONE_NODE || reaches[STDERR_FILENO] == ONE_NODE;
    task->truncates = !options->appends && !shares_a_file;
    for (int stream = STDOUT_FILENO; shares_a_file && stream <= STDERR_FILENO; stream++) {
        const char *path = task->streams[stream].path;
        if (path && empty_once(planner, stream, path, err) < 0)
            return -err->code;
    }
    return 0;
}

int streams_open(const struct stream_options *options, const JobInfo *job, const StepLayout *layout,
                 const char *work_dir, struct streams *out, struct error *err)
{
    *out = (struct streams){
        .tasks = xcalloc(layout->tasks, sizeof *out->tasks),
        .count = layout->tasks,
        .input_fd = -1,
    };
    struct planner planner = {
        .options = options, .job = job, .layout = layout, .work_dir = work_dir, .streams = out
    };
    int result = 0;
    for (; planner.node < layout->n_nodes; planner.node++) {
        const StepNode *node = layout->nodes[planner.node];
        for (size_t i = 0; result == 0 && i < node->n_ranks; i++) {
            planner.rank = node->ranks[i];
            result = route_task(&planner, err);
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(planner.latest); i++)
        free(planner.latest[i].path);
    return result;
}

void streams_clear(struct streams *streams)
{
    for (size_t rank = 0; rank < streams->count; rank++)
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
            free(streams->tasks[rank].streams[stream].path);
    for (size_t i = 0; i < streams->opened_count; i++)
        close(streams->opened[i]);
    free(streams->tasks);
    free(streams->opened);
    *streams = (struct streams){ .input_fd = -1 };
}
