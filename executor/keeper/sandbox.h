/* What a job sees of its node. The caller is PID 1 of new PID, mount and UTS namespaces. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"

/* The part that is the same for every job: mounts that propagate inwards only, and a /proc. */
int sandbox_prepare(struct error *err);

/* An empty /dev/shm of the user's own. */
int sandbox_mount_shared_memory(const Identity *user, struct error *err);

/* Makes a folder that is the user's alone, and returns a descriptor. */
int sandbox_make_user_folder(int dir_fd, const char *name, const Identity *user, struct error *err);

/* The job's /dev/shm and host name, and its files at the job mount. The
 * agent is linked from `agent_dir_fd`, which is the spool or the image that the job resumes from.
 */
int sandbox_furnish(const Assignment *assignment, int folder_fd, int agent_dir_fd,
                    struct error *err);

/* Has the next process numbered from a point that depends on the job, so that the /tmp/x.$$ of two
 * jobs differ. The lowest numbers stay free for the processes that restore it. */
int sandbox_offset_pids(uint32_t job_id, struct error *err);
int sandbox_last_pid(struct error *err);

/* Like fork(), but the child is in the cgroup, which may be NULL, from its first instruction, and
 * has default signals. `flags` are CLONE_NEW*. If the child cannot join, *err is set in it and the
 * result there is 0 all the same; err->code is otherwise 0. */
pid_t sandbox_fork(const CgroupPaths *cgroup, uint64_t flags, struct error *err);

/* Adds what the processes that are alive, and those that they have reaped, have read and written.
 */
void sandbox_add_io(AttemptEnd *end);

/* Reaps the child, or kills it if it has not ended within the time. */
void sandbox_await_child(pid_t pid, int patience_ms);
