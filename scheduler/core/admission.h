/* The checks of a submission, for the options of a job that is in the queue already. */
#pragma once

#include "scheduler/core/model.h"

/* What holds in any partition: sizes within bounds; and rights, instants and dependencies. */
int admission_check_bounds(const JobRequest *request, struct error *err);
int admission_check_wishes(const struct core *core, const struct submitter *submitter,
                           const JobRequest *request, struct error *err);

/* The rest. Returns a submission with its account, QOS, partitions, nodes and queues, which is in
 * no table and which the caller frees; or NULL if the request could never run. */
struct submission *admission_draft(struct core *core, const struct submitter *submitter,
                                   const JobRequest *request, struct error *err);
