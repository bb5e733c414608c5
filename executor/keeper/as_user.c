#include "executor/keeper/as_user.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "checkpoint/user_rights.h"
#include "common/job_files.h"
#include "common/memory.h"
#include "common/text.h"
#include "executor/agent/agent.h"
#include "executor/keeper/environment.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

enum {
    NOTICE_PATIENCE_S = 5
};

/* Output is always opened for appending: CRIU then accepts a file that has grown meanwhile. */
enum {
    OUTPUT_FLAGS = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY
};

static int become_user(const JobContext *context, struct error *err)
{
    umask(context->umask & ACCESSPERMS);
    return user_rights_assume(context->identity, NULL, 0, err);
}

/* A submitter's soft limits hold as far as this node's hard ones let them. */
static void inherit_limits(const JobContext *context)
{
    for (size_t i = 0; i < context->n_limits; i++) {
        const ResourceLimit *wanted = context->limits[i];
        struct rlimit limit;
        if (getrlimit(wanted->resource, &limit) < 0)
            continue;
        limit.rlim_cur = wanted->soft < limit.rlim_max ? wanted->soft : limit.rlim_max;
        setrlimit(wanted->resource, &limit);
    }
}

static int open_stream(int stream, const char *path, int flags, struct error *err)
{
    autoclose int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0 || dup2(fd, stream) < 0)
        return error_from_errno(err, "cannot open the %s file %s",
                                stream == STDIN_FILENO ? "input" : "output", path);
    return 0;
}

static int open_streams(const JobInfo *job, struct error *err)
{
    autofree char *input = job_stdin_path(job);
    autofree char *output = job_stdout_path(job);
    autofree char *errors = job_stderr_path(job);
    bool keeps_output = job->submission->request->append_output || job->status->restarts > 0;
    int flags = OUTPUT_FLAGS | (keeps_output ? 0 : O_TRUNC);
    if (open_stream(STDOUT_FILENO, output, flags, err) < 0 ||
        open_stream(STDERR_FILENO, errors, flags, err) < 0)
        return -err->code;
    return open_stream(STDIN_FILENO, input, O_RDONLY | O_NOCTTY, err);
}

/* Returns only if it fails. */
static int become_agent(const Assignment *assignment, struct error *err)
{
    const JobContext *context = assignment->launch->context;
    const JobRequest *request = assignment->launch->job->submission->request;
    setsid();
    if (become_user(context, err) < 0)
        return -err->code;
    if (chdir(request->work_dir) < 0)
        return error_from_errno(err, "cannot enter the working folder %s", request->work_dir);
    if (open_streams(assignment->launch->job, err) < 0)
        return -err->code;

    environment_enter(assignment);
    char **arguments = xcalloc(context->n_arguments + 4, sizeof(char *));
    arguments[0] = "sublet-agent";
    arguments[1] = request->login_environment ? context->identity->shell : "";
    arguments[2] = xasprintf("%s/" FILES_SCRIPT, assignment->job_mount);
    for (size_t i = 0; i < context->n_arguments; i++)
        arguments[3 + i] = context->arguments[i];
    autofree char *agent = xasprintf("%s/" FILES_AGENT, assignment->job_mount);
    inherit_limits(context);
    execv(agent, arguments);
    return error_from_errno(err, "cannot run %s", agent);
}

pid_t start_agent(const Assignment *assignment, int *start_fd, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_from_errno(err, "cannot make a pipe");
    autoclose int reading_fd = ends[0];
    autoclose int writing_fd = ends[1];
    pid_t pid = sandbox_fork(assignment->job_cgroup, CLONE_NEWIPC, err);
    if (pid == 0) {
        dup2(writing_fd, AGENT_START_FD);
        close_range(AGENT_START_FD + 1, ~0U, 0);
        if (err->code == 0)
            become_agent(assignment, err);
        dprintf(AGENT_START_FD, "%s", err->message);
        _exit(1);
    }
    if (pid > 0)
        *start_fd = take_fd(&reading_fd);
    return pid;
}

void tell_user(const Assignment *assignment, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct error err;
    pid_t pid = sandbox_fork(NULL, 0, &err);
    if (pid == 0) {
        close_range(STDERR_FILENO + 1, ~0U, 0);
        char *path = job_stderr_path(assignment->launch->job);
        if (become_user(assignment->launch->context, &err) == 0 &&
            open_stream(STDERR_FILENO, path, OUTPUT_FLAGS | O_NONBLOCK, &err) == 0)
            dprintf(STDERR_FILENO, "sublet: %s\n", text_printable(text));
        _exit(0);
    }
    if (pid > 0)
        sandbox_await_child(pid, NOTICE_PATIENCE_S * 1000);
}
