#include "common/job_process.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "common/memory.h"

int process_enter_folder(const char *work_dir, struct error *err)
{
    return chdir(work_dir) < 0
               ? error_from_errno(err, "cannot enter the working folder %s", work_dir)
               : 0;
}

static int open_stream(int stream, const char *path, int flags, struct error *err)
{
    autoclose int fd = path ? open(path, flags | O_NOCTTY | O_CLOEXEC, 0666) : -1;
    if (path && (fd < 0 || dup2(fd, stream) < 0))
        return error_from_errno(err, "cannot open the %s file %s",
                                stream == STDIN_FILENO ? "input" : "output", path);
    return 0;
}

int process_open_streams(struct stream_paths paths, bool truncates, struct error *err)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | (truncates ? O_TRUNC : 0);
    if (open_stream(STDOUT_FILENO, paths.output, flags, err) < 0 ||
        open_stream(STDERR_FILENO, paths.errors, flags, err) < 0)
        return -err->code;
    return open_stream(STDIN_FILENO, paths.input, O_RDONLY, err);
}

void process_inherit_limits(const JobContext *context)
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
