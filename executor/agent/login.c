#include "executor/agent/login.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/memory.h"
#include "executor/agent/agent.h"
#include "executor/agent/job.h"

enum {
    LOGIN_PATIENCE_S = 120,
    MAX_OUTPUT_BYTES = 16 << 20
};

/* Login scripts may print anything, so the variables follow a mark. Every shell reads this alike.
 */
static const char mark[] = "\0variables";
static const char command[] = "/usr/bin/printf '\\0variables\\0' && /usr/bin/env -0";

static _Noreturn void become_login_shell(const char *shell, int output_fd)
{
    static const char *const kept[] = { "HOME", "USER", "LOGNAME", "SHELL" };
    char *environment[ARRAY_LENGTH(kept) + 2] = { "PATH=/usr/local/bin:/usr/bin:/bin" };
    for (size_t i = 0; i < ARRAY_LENGTH(kept); i++)
        environment[i + 1] = xasprintf("%s=%s", kept[i], getenv(kept[i]) ?: "");

    unblock_signals();
    alarm(LOGIN_PATIENCE_S);
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    char *name = xasprintf("-%s", basename(shell));
    if (dup2(null_fd, STDIN_FILENO) >= 0 && dup2(output_fd, STDOUT_FILENO) >= 0 &&
        dup2(null_fd, STDERR_FILENO) >= 0)
        execve(shell, (char *[]){ name, "-c", (char *)command, NULL }, environment);
    _exit(127);
}

/* A login knows nothing of commands that `sublet env` put on the submitter's PATH. */
static void add_commands_to_path(void)
{
    const char *folder = getenv(AGENT_COMMANDS_VARIABLE);
    const char *path = getenv("PATH");
    if (!folder || !path)
        return;
    autofree char *entries = xasprintf(":%s:", path);
    autofree char *entry = xasprintf(":%s:", folder);
    autofree char *longer = xasprintf("%s:%s", folder, path);
    if (!strstr(entries, entry))
        setenv("PATH", longer, 1);
}

int login_environment_add(const char *shell, struct error *err)
{
    autoclose int output_fd = memfd_create("login", MFD_CLOEXEC);
    pid_t pid = output_fd < 0 ? -1 : fork();
    if (pid == 0)
        become_login_shell(shell, output_fd);
    autofree char *output = NULL;
    size_t size = 0;
    if (pid < 0 || waitpid(pid, NULL, 0) < 0 || lseek(output_fd, 0, SEEK_SET) < 0 ||
        fd_read_all(output_fd, MAX_OUTPUT_BYTES, &output, &size) < 0)
        return error_from_errno(err, "cannot run the login shell %s", shell);
    char *entry = memmem(output, size, mark, sizeof mark);
    if (!entry)
        return error_set(err, EPROTO,
                         "the login shell %s gave no environment: its start-up files exit, "
                         "or take more than %d s",
                         shell, LOGIN_PATIENCE_S);

    bool exports_path = getenv("PATH");
    for (entry += sizeof mark; entry < output + size; entry += strlen(entry) + 1) {
        char *equals = strchr(entry, '=');
        if (!equals)
            continue;
        *equals = '\0';
        setenv(entry, equals + 1, 0);
        *equals = '=';
    }
    if (!exports_path)
        add_commands_to_path();
    unsetenv(AGENT_COMMANDS_VARIABLE);
    return 0;
}
