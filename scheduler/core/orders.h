/* What a job's nodes are told. An attempt has a part on each of them. */
#pragma once

#include "scheduler/core/model.h"

/* For the node that has the part of this share. Fills in the job, the attempt and the node. */
void job_tell_node(struct core *core, const struct job *job, uint32_t share, struct action action);

/* The same for every part that has not ended. */
void job_tell_nodes(struct core *core, const struct job *job, struct action action);

/* Tells a part, or all that have not ended, what the job's state calls for. It may be repeated. */
void job_order_part(struct core *core, const struct job *job, uint32_t share);
void job_order_parts(struct core *core, const struct job *job);

/* What displacing it now would mean. With neither, it is evicted. */
bool job_gets_checkpoint(const struct job *job);
bool job_gets_frozen(const struct job *job);
