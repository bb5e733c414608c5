#include "executor/keeper/as_user.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "checkpoint/user_rights.h"
#include "common/cluster_dir.h"
#include "common/job_environment.h"
#include "common/job_files.h"
#include "common/job_process.h"
#include "common/message.h"
#include "common/text.h"
#include "executor/agent/agent.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

enum {
    NOTICE_PATIENCE_S = 5
};

static int become_user(const JobContext *context, struct error *err)
{
    umask(context->umask & ACCESSPERMS);
    return user_rights_assume(context->identity, NULL, 0, err);
}

static int prepare_script(const JobInfo *job, struct error *err)
{
    const JobRequest *request = job->submission->request;
    autofree char *input = job_stdin_path(job);
    autofree char *output = job_stdout_path(job);
    autofree char *errors = job_stderr_path(job);
    bool keeps_output = request->append_output || job->status->restarts > 0;
    if (process_enter_folder(request->work_dir, err) < 0)
        return -err->code;
    return process_open_streams((struct stream_paths){ input, output, errors }, !keeps_output, err);
}

static void describe_script(const Assignment *assignment)
{
    const Identity *user = assignment->launch->context->identity;
    const Allocation *allocation = assignment->launch->allocation;
    setenv("HOME", user->home, 0);
    setenv("USER", user->name, 0);
    setenv("LOGNAME", user->name, 0);
    setenv("SHELL", user->shell, 0);
    environment_set("PWD", allocation->job->submission->request->work_dir);
    environment_set("ENVIRONMENT", "BATCH");
    static const char *const places[] = { "SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID",
                                          "SLURM_GTIDS" };
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
        environment_set(places[i], "0");
    environment_describe_job(allocation);
}

static void name_commands_folder(void)
{
    autofree char *prefix = installation_prefix();
    autofree char *folder = xasprintf("%s/bin", prefix);
    if (*prefix == '/')
        environment_set(AGENT_COMMANDS_VARIABLE, folder);
}

/* Returns only if it fails. */
static int become_agent(const Assignment *assignment, struct error *err)
{
    const Launch *launch = assignment->launch;
    const JobContext *context = launch->context;
    bool has_script = launch->script.len > 0;
    struct stream_paths nowhere = { "/dev/null", "/dev/null", "/dev/null" };
    setsid();
    if (become_user(context, err) < 0 ||
        (has_script ? prepare_script(launch->allocation->job, err)
                    : process_open_streams(nowhere, false, err)) < 0)
        return -err->code;

    environment_replace(context->environment, context->n_environment);
    environment_describe_node(
        message_unpack(&lodging__descriptor, assignment->lodging.data, assignment->lodging.len),
        assignment->job_mount);
    char **arguments = xcalloc(context->n_arguments + 4, sizeof(char *));
    arguments[0] = "sublet-agent";
    arguments[1] = "";
    if (has_script) {
        describe_script(assignment);
        if (launch->allocation->job->submission->request->login_environment) {
            arguments[1] = context->identity->shell;
            name_commands_folder();
        }
        arguments[2] = xasprintf("%s/" FILES_SCRIPT, assignment->job_mount);
        for (size_t i = 0; i < context->n_arguments; i++)
            arguments[3 + i] = context->arguments[i];
        process_inherit_limits(context);
    }
    autofree char *agent = xasprintf("%s/" FILES_AGENT, assignment->job_mount);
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
    if (assignment->launch->allocation->job->submission->request->interactive)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct error err;
    pid_t pid = sandbox_fork(NULL, 0, &err);
    if (pid == 0) {
        close_range(STDERR_FILENO + 1, ~0U, 0);
        char *path = job_stderr_path(assignment->launch->allocation->job);
        if (become_user(assignment->launch->context, &err) == 0)
            dprintf(open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK, 0666),
                    "sublet: %s\n", text_printable(text));
        _exit(0);
    }
    if (pid > 0)
        sandbox_await_child(pid, NOTICE_PATIENCE_S * 1000);
}
