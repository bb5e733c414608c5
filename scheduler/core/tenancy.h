/* What a job holds while an attempt is under way: of its nodes, its quota and its fair share. */
#pragma once

#include "scheduler/core/model.h"

/* For job.c, which keeps these in step with the job's status. */
void job_index_attempt(struct core *core, struct job *job, bool present);
void job_unindex_share(struct core *core, struct job *job, uint32_t index);

/* What a tenant holds of one of its shares now. */
struct room job_room_of(const struct job *job, const Share *share, const struct node *node);

/* The index of its share on the node, which must not have ended. */
uint32_t job_share_on(const struct job *job, const struct node *node);

/* Something has changed about who may displace it. */
void job_touch_nodes(struct core *core, const struct job *job);
