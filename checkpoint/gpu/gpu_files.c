#include "checkpoint/gpu/gpu_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "checkpoint/gpu/gpu_device.h"
#include "checkpoint/process/pid_list.h"
#include "checkpoint/process/process_stat.h"
#include "checkpoint/process/process_variables.h"
#include "common/file.h"
#include "common/message.h"

static bool is_inherited(int pid, int fd)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) == 0 &&
           syscall(SYS_kcmp, pid, stat.parent, KCMP_FILE, fd, fd) == 0;
}

static bool lists_process(const CudaState *state, int pid)
{
    for (size_t i = 0; state && i < state->n_pids; i++)
        if (state->pids[i] == pid)
            return true;
    return false;
}

static void add_descriptor(CudaState *state, int pid, int fd)
{
    if (is_inherited(pid, fd)) {
        InheritedFile file = INHERITED_FILE__INIT;
        file.pid = pid;
        file.fd = fd;
        state->inherited_files = xreallocarray(state->inherited_files, state->n_inherited_files + 1,
                                               sizeof(InheritedFile *));
        state->inherited_files[state->n_inherited_files++] = message_copy(&file);
    } else if (!lists_process(state, pid)) {
        state->pids = xreallocarray(state->pids, state->n_pids + 1, sizeof *state->pids);
        state->pids[state->n_pids++] = pid;
    }
}

static void add_process(CudaState *state, int pid)
{
    autofree char *folder = xasprintf("/proc/%d/fd", pid);
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        autofree char *link = xasprintf("%s/%s", folder, entry->d_name);
        if (leads_to_gpu_device(link))
            add_descriptor(state, pid, (int)strtol(entry->d_name, NULL, 10));
    }
    closedir(entries);
}

/* A failed try may harm a process, so the driver is not asked where the answer is known. */
static bool uses_mps(int pid)
{
    autofree char *path = xasprintf("/proc/%d/comm", pid);
    autofree char *name = NULL;
    struct error ignored;
    return (file_read(AT_FDCWD, path, 64, &name, NULL, &ignored) == 0 &&
            strcmp(name, "nvidia-cuda-mps\n") == 0) ||
           process_has_variable(pid, (const char *[]){ "CUDA_MPS_PIPE_DIRECTORY=", NULL },
                                (const char *[]){ NULL });
}

int gpu_files_find(const char *cgroup, CudaState **out, struct error *err)
{
    autofree int *pids = pids_in_cgroup(cgroup, err);
    if (!pids)
        return -err->code;
    automessage CudaState *state = message_copy(&(CudaState)CUDA_STATE__INIT);
    for (const int *pid = pids; *pid; pid++)
        add_process(state, *pid);
    for (size_t i = 0; i < state->n_pids; i++)
        if (uses_mps(state->pids[i]))
            return error_set(err, ENOTSUP, "it shares its GPU through MPS, which CUDA cannot save");
    *out = state->n_pids ? take_pointer(&state) : NULL;
    return 0;
}

bool gpu_file_is(const struct held_file *file)
{
    return S_ISCHR(file->status.stx_mode) && leads_to_gpu_device(file->link);
}

int gpu_file_refuse(const CudaState *saved, const struct held_file *file, struct error *err)
{
    for (size_t i = 0; saved && i < saved->n_inherited_files; i++)
        if (saved->inherited_files[i]->pid == file->pid &&
            saved->inherited_files[i]->fd == file->fd)
            return 0;
    /* A descriptor of another process is new since the others were saved. */
    bool may_pass = file->hold == HOLD_DESCRIPTOR && !lists_process(saved, file->pid);
    return error_set(err, may_pass ? EAGAIN : ENOTSUP,
                     "process %d has %s %s, which the CUDA driver has not saved", file->pid,
                     file->path, file->hold == HOLD_MAPPING ? "mapped" : "open");
}
