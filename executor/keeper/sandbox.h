/* What a job sees of its node. The caller is PID 1 of new PID, mount and UTS namespaces. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"
#include "executor/keeper.pb-c.h"

/* Mounts that propagate inwards only, a /proc, and an empty /dev/shm. */
int sandbox_prepare(struct error *err);

/* The rest of what is the same for every job: its folders, with the spool's agent, at the job
 * mount. They are made in the working folder, which is the attempt's. */
int sandbox_lay_out(const char *spool, const char *job_mount, struct error *err);

/* Makes a folder that is the user's alone, and returns a descriptor. */
int sandbox_make_user_folder(int dir_fd, const char *name, const Identity *user, struct error *err);

/* Hands those folders to the job's user, and adds its script, its lodging and its host name. */
int sandbox_furnish(const Assignment *assignment, struct error *err);

/* A job that resumes does so with the agent in its image. */
int sandbox_replace_agent(int image_fd, struct error *err);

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

/* Whether the job's processes are the first to go if the whole machine runs out of memory. A
 * ceiling cannot pause an owner in the middle of one large mlock(), say. */
void sandbox_offer_to_oom_killer(bool is_offered);

/* Lets go of the job's private folders, once it has no process. */
void sandbox_clear(const Assignment *assignment);
