/* What others are told about a job, its nodes above all. An attempt has a part on each of them. */
#pragma once

#include "scheduler/core/model.h"

/* kind is one of the actions that are news. */
void job_announce(struct core *core, enum action_kind kind, const struct job *job);

/* Has the nodes that hold its image, if any, forget it. The second, for a status that is being
 * edited, also takes it out of that. */
void job_forget_image(struct core *core, const JobStatus *status);
void job_drop_image(struct core *core, JobStatus *status);

/* For the node that has the part of this share. Fills in the job, the attempt and the node. */
void job_tell_node(struct core *core, const struct job *job, uint32_t share, struct action action);

/* The same for every part that has not ended. */
void job_tell_nodes(struct core *core, const struct job *job, struct action action);

/* Tells a part, or all that have not ended, what the job's state calls for. It may be repeated. */
void job_order_part(struct core *core, const struct job *job, uint32_t share);
void job_order_parts(struct core *core, const struct job *job);

/* Tells a part of a time limit that has changed since its launch. It may be repeated. */
void job_tell_limit(struct core *core, const struct job *job, uint32_t share);

/* Whether its script is being checkpointed because another of its parts never started. */
bool job_is_being_saved(const struct job *job);

/* What displacing it now would mean. With none of them, it is evicted. The second holds only if
 * the owner can do without its memory and devices, and the third leaves the owner no choice. */
bool job_gets_checkpoint(const struct job *job);
bool job_gets_frozen(const struct job *job);
bool job_gets_suspended(const struct job *job);

/* How much of what it holds on a node an owner would get by displacing it. */
struct room job_yield_of(const struct job *job, struct room held);

/* Whether a checkpoint of it is under way, and still wanted. */
bool job_is_saving(const struct job *job);
