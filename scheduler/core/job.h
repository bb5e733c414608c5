/* Jobs as records, and the indexes that follow from them.
 *
 * A job's status is the only truth. Queues, free resources and counts are derived from it by
 * job_attach(), live and after a restart alike. So every change is made between job_edit(), which
 * takes the job out of the indexes, and job_commit(), which puts it back and has it recorded. */
#pragma once

#include "common/job_state.h"
#include "scheduler/core/tenancy.h"

/* Takes the status. The job is not attached yet. */
struct job *job_new(struct core *core, struct submission *submission, JobStatus *status);

/* For a job that has ended. Its submission goes with its last job. */
void job_delete(struct core *core, struct job *job);
void job_free(void *argument);

/* Rouses it, if it is dormant. */
struct job *job_find(const struct core *core, uint32_t id);

void job_attach(struct core *core, struct job *job);
JobStatus *job_edit(struct core *core, struct job *job);
void job_commit(struct core *core, struct job *job);

/* Marks a share as ended, and has the job recorded. Unlike an edit, which must not be under way, it
 * visits only that node, since every node of a wide job reports on its own. */
void job_release_share(struct core *core, struct job *job, uint32_t index);

/* Moves some of the tasks that a job stands for to a new job, which is returned. Takes `tasks`,
 * which have just been removed from job->tasks. If none is left there, the job itself keeps them
 * and is returned: the last task of an array has the array's own id. */
struct job *job_split(struct core *core, struct job *job, struct task_set tasks);

bool job_has_any_task(const struct job *job, const struct task_set *wanted);

/* The job that stands for just those of its tasks, of which it must have some. */
struct job *job_narrow(struct core *core, struct job *job, const struct task_set *wanted);

/* Brings status->array_tasks up to date after splits. The text may be long, and an event may start
 * thousands of tasks, so this is done once, at its end. */
void jobs_spell_tasks(struct core *core);

/* Appends the uint32_t ids of the jobs of an array that may stand for one of these tasks. */
void jobs_with_tasks(const struct submission *array, const struct task_set *tasks, GArray *ids);

/* By place, which decides between jobs of equal priority. */
int job_compare(const void *a, const void *b);

/* Of its limit, when its current or next attempt begins. */
int64_t job_time_left_ms(const JobStatus *status);

/* In place of an ImageRef's attempt, once the image has gone from beneath an attempt. */
enum {
    LOST_IMAGE = 0
};

static inline bool image_is_lost(const JobStatus *status)
{
    return status->image && status->image->attempt == LOST_IMAGE;
}

/* The nodes that hold its image, if it has one. Such a node is NULL if it has left the
 * configuration. */
size_t image_node_count(const JobStatus *status);
struct node *image_node(const struct core *core, const JobStatus *status, size_t index);
bool job_image_is_whole(const struct core *core, const struct job *job);
bool job_image_is_in_reach(const struct core *core, const struct job *job); /* They are all up. */

static inline bool job_has_attempt(const struct job *job)
{
    return job_state_has_attempt(job->status->state);
}

/* Where the script of its attempt runs. NULL if that node has left the configuration. */
static inline struct node *job_batch_node(const struct core *core, const struct job *job)
{
    return node_named(core, job->status->shares[0]->node);
}

/* Whether its script runs on a node that is down, and so cannot be told to leave. */
static inline bool job_is_out_of_reach(const struct core *core, const struct job *job)
{
    return core->nodes_down && !job->status->shares[0]->has_ended && !job_batch_node(core, job)->up;
}

/* Replaces a string of a status with a copy of the value, which may be NULL. */
void status_set_text(char **field, const char *value);
void status_clear_shares(JobStatus *status);
