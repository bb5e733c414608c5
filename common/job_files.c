#include "common/job_files.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

/* What Slurm puts for the task of a job that is no array. */
#define NO_TASK UINT32_C(4294967294)

enum {
    MAX_WIDTH = 10
};

static bool print_number(FILE *stream, int width, uint32_t number)
{
    fprintf(stream, "%0*" PRIu32, width, number);
    return true;
}

static bool print_text(FILE *stream, const char *text)
{
    fputs(text, stream);
    return true;
}

/* Prints nothing and returns false if the letter means nothing, or its value is not known yet. */
static bool print_field(FILE *stream, char letter, int width, const JobInfo *job)
{
    const JobStatus *status = job->status;
    bool one_job = !status->array_tasks;
    uint32_t task = status->has_array_task ? status->array_task : NO_TASK;
    switch (letter) {
    case 'A':
        return print_number(stream, width, job->submission->id);
    case 'a':
        return one_job && print_number(stream, width, task);
    case 'b':
        return one_job && print_number(stream, width, task % 10);
    case 'J':
    case 'j':
        return one_job && print_number(stream, width, status->id);
    case 'N':
        return status->n_shares > 0 && print_text(stream, status->shares[0]->node);
    case 'n':
    case 't':
        return print_number(stream, width, 0);
    case 's':
        return print_text(stream, "batch");
    case 'u':
        return print_text(stream, job->submission->user);
    case 'x':
        return print_text(stream, job->submission->request->name);
    case '%':
        return print_text(stream, "%");
    default:
        return false;
    }
}

static void print_expanded(FILE *stream, const char *pattern, const JobInfo *job)
{
    for (; *pattern; pattern++) {
        if (*pattern == '%') {
            size_t digits = strspn(pattern + 1, "0123456789");
            unsigned long width = digits > 0 ? strtoul(pattern + 1, NULL, 10) : 0;
            const char *letter = pattern + 1 + digits;
            if (print_field(stream, *letter, width < MAX_WIDTH ? (int)width : MAX_WIDTH, job)) {
                pattern = letter;
                continue;
            }
        }
        fputc(*pattern, stream);
    }
}

static void print_literal(FILE *stream, const char *pattern)
{
    for (; *pattern; pattern++)
        if (*pattern != '\\')
            fputc(*pattern, stream);
}

static char *resolve(const char *pattern, const JobInfo *job)
{
    char *path = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&path, &length);
    if (pattern[strspn(pattern, "\\")] != '/') {
        const char *folder = job->submission->request->work_dir;
        bool ends_in_slash = *folder && folder[strlen(folder) - 1] == '/';
        fprintf(stream, "%s%s", folder, ends_in_slash ? "" : "/");
    }
    if (strchr(pattern, '\\'))
        print_literal(stream, pattern);
    else
        print_expanded(stream, pattern, job);
    fclose(stream);
    return path;
}

char *job_stdin_path(const JobInfo *job)
{
    const char *pattern = job->submission->request->stdin_pattern;
    return resolve(pattern ? pattern : "/dev/null", job);
}

const char *job_stdout_pattern(const JobRequest *request)
{
    return request->stdout_pattern ?: request->array_tasks ? "slurm-%A_%a.out" : "slurm-%j.out";
}

char *job_stdout_path(const JobInfo *job)
{
    return resolve(job_stdout_pattern(job->submission->request), job);
}

char *job_stderr_path(const JobInfo *job)
{
    const char *pattern = job->submission->request->stderr_pattern;
    return pattern ? resolve(pattern, job) : job_stdout_path(job);
}
