/* Attempts that an earlier executor left in the spool. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>

#include "common/file.h"
#include "common/message.h"
#include "executor/node/attempt_private.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"

enum {
    KILL_PATIENCE_MS = 30 * 1000
};

/* Returns the attempt's record, or NULL if it has none. process->pid is 0 if the keeper is gone. */
static AttemptRecord *find_in_spool(const struct spool *spool, const AttemptId *id,
                                    struct keeper_process *process)
{
    struct error err;
    autofree char *folder = spool_attempt_path(spool, id, NULL);
    autoclose int folder_fd = folder_open(AT_FDCWD, folder, &err);
    AttemptRecord *record =
        message_load(folder_fd, ATTEMPT_RECORD_FILE, &attempt_record__descriptor, &err);
    if (!record || keeper_find(folder_fd, record->keeper_pid, process) < 0)
        process->pid = 0;
    return record;
}

/* Its processes may have these even when its keeper is gone. */
static void take_over_holdings(struct attempt *attempt, const AttemptRecord *record)
{
    attempt->memory_mib = record->memory_mib;
    attempt->gpu_needs = record->gpu_needs ? message_copy(record->gpu_needs) : NULL;
    attempt->gpu_mib = record->gpu_mib;
    attempt->devices = record->n_devices ? g_new0(char *, record->n_devices + 1) : NULL;
    for (size_t i = 0; i < record->n_devices; i++)
        attempt->devices[i] = g_strdup(record->devices[i]);
    devices_retake(attempt->node->devices, attempt->devices);
}

struct attempt *attempt_take_over(struct node *node, const AttemptId *id)
{
    struct keeper_process process;
    automessage AttemptRecord *record = find_in_spool(&node->spool, id, &process);
    struct attempt *attempt = attempt_new(node, id->job, id->attempt);
    autofree char *image = attempt_path(attempt, ATTEMPT_IMAGE);
    /* A record is not synced, so after a crash of the machine an image may be there without one. */
    bool never_ran = record ? !process.pid && strcmp(record->epoch, node->spool.epoch) == 0 &&
                                  !attempt_was_taken_on(attempt)
                            : access(image, F_OK) < 0;
    if (never_ran) {
        cgroups_remove_job(node->cgroups, id);
        attempt_delete(attempt);
        return NULL;
    }
    if (record)
        take_over_holdings(attempt, record);
    if (!process.pid) {
        attempt_end_from_spool(attempt);
        return attempt;
    }
    attempt->keeper_pid = process.pid;
    attempt->resumes = record->resumes;
    attempt->is_patient = record->is_patient;
    autofree char *mark = attempt_path(attempt, ATTEMPT_DISPLACED);
    attempt->is_displaced = access(mark, F_OK) == 0;
    if (!attempt->is_displaced) {
        attempt->cpus = g_array_new(false, false, sizeof(uint32_t));
        g_array_append_vals(attempt->cpus, record->cpus, (unsigned)record->n_cpus);
        cpus_retake(node->cpus, attempt->cpus);
    }
    attempt_watch_keeper(attempt, process);
    return attempt;
}

void attempt_kill(const struct spool *spool, const AttemptId *id)
{
    struct keeper_process process;
    message_free(find_in_spool(spool, id, &process));
    if (!process.pid)
        return;
    pidfd_send_signal(process.pid_fd, SIGKILL, NULL, 0);
    poll(&(struct pollfd){ .fd = process.pid_fd, .events = POLLIN }, 1, KILL_PATIENCE_MS);
    close(process.pid_fd);
    close(process.socket_fd);
}
