#include "checkpoint/examine/examine.h"

#include <fcntl.h>
#include <string.h>

#include "checkpoint/examine/carried_files.h"
#include "checkpoint/examine/refusals.h"
#include "checkpoint/examine/stamps.h"
#include "checkpoint/examine/system_v.h"
#include "checkpoint/gpu/gpu_files.h"
#include "checkpoint/process/process_stat.h"
#include "checkpoint/process/record_locks.h"
#include "checkpoint/process/timers.h"
#include "checkpoint/sockets/connections.h"
#include "checkpoint/sockets/sssd.h"
#include "common/file.h"
#include "common/job_mount.h"
#include "common/message.h"

struct examination {
    const struct checkpoint_setup *setup;
    Manifest *manifest;
    struct stamping stamping;
    struct connections connections;
    struct carried_files carried;
};

static bool lies_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static bool is_private(const struct checkpoint_setup *setup, const char *path)
{
    for (const char *const *folder = setup->private_folders; *folder; folder++)
        if (lies_in(path, *folder))
            return true;
    return false;
}

static int examine_file(void *context, const struct held_file *file, struct error *err)
{
    struct examination *examination = context;
    const struct checkpoint_setup *setup = examination->setup;
    int is_sssd = sssd_note(examination->manifest, file, err);
    if (is_sssd)
        return is_sssd < 0 ? is_sssd : 0;
    if (gpu_file_is(file))
        return setup->overlooks_gpus ? 0 : gpu_file_refuse(examination->manifest->cuda, file, err);
    bool travels = is_private(setup, file->path) || carried_files_add(&examination->carried, file);
    if (refuse_unrestorable(file, travels, err) < 0 ||
        (!setup->is_forced && refuse_risky(file, travels, err) < 0) ||
        connections_add(&examination->connections, file, err) < 0 ||
        record_locks_note(examination->manifest, file, err) < 0 ||
        timers_note(examination->manifest, file, err) < 0)
        return -err->code;
    if (travels)
        return 0;
    if (!setup->rebuilt_folder || !lies_in(file->path, setup->rebuilt_folder))
        stamps_add(&examination->stamping, file);
    else if (file->hold == HOLD_DESCRIPTOR && S_ISREG(file->status.stx_mode) &&
             strcmp(basename(file->path), FILES_SCRIPT) != 0)
        return error_set(err, EAGAIN, "it has %s open, which differs on each node", file->path);
    return 0;
}

static int examine_process(struct examination *examination, int pid, struct error *err)
{
    /* Every way up from a process that is not in the tree ends at one whose parent is 1 or 0. It
     * may be the one that has just restored the job. */
    struct process_stat stat;
    int root = examination->manifest->root_pid;
    if (pid != root && (process_stat_read(pid, &stat) < 0 || stat.parent <= 1))
        return error_set(err, EAGAIN, "a process that the job did not start is in its cgroup");
    if (!examination->setup->is_forced &&
        (refuse_container(pid, root, err) < 0 || refuse_semaphore_undo(pid, root, err) < 0))
        return -err->code;
    return held_files_visit(pid, examine_file, examination, err);
}

int examine_job(const struct checkpoint_setup *setup, Manifest *manifest, struct kept_sockets *kept,
                struct error *err)
{
    /* pids_in_cgroup() would leave out a process from outside, which is listed as 0. */
    autofree char *members = NULL;
    autofree char *members_path =
        setup->cgroup ? xasprintf("%s/cgroup.procs", setup->cgroup) : NULL;
    if (!setup->cgroup)
        members = xasprintf("%d", manifest->root_pid);
    else if (file_read(AT_FDCWD, members_path, 1 << 26, &members, NULL, err) < 0)
        return -err->code;

    struct examination examination = {
        .setup = setup,
        .manifest = manifest,
        .stamping.manifest = manifest,
        .connections = { .setup = setup, .manifest = manifest, .kept = kept },
    };
    int result = 0;
    char *rest = NULL;
    for (char *pid = strtok_r(members, "\n", &rest); pid && result == 0;
         pid = strtok_r(NULL, "\n", &rest))
        result = examine_process(&examination, (int)strtol(pid, NULL, 10), err);
    if (result == 0)
        result = carried_files_settle(&examination.carried, err);
    if (result == 0)
        result = connections_settle(&examination.connections, err);
    carried_files_free(&examination.carried);
    connections_free(&examination.connections);
    stamps_finish(&examination.stamping, result == 0);
    return result;
}
