/* The rows and columns of sprio. */
#pragma once

#include "cli/cluster_info.h"
#include "cli/job_row.h"
#include "cli/table.h"

struct priority_weights {
    uint32_t age, fair_share, size, partition, qos;
};

struct priority_weights priority_weights_of(const ClusterInfo *cluster);

/* A job in one of its partitions. It begins with its job's row, so the texts of jobs take it too.
 */
struct priority_row {
    struct job_row job;
    const PriorityFactors *factors;
    const struct priority_weights *weights;
};

extern const struct field sprio_fields[]; /* Of a struct priority_row. */

/* Unless it is long, it leaves out the factors that have no weight. The caller frees it. */
char *priority_format(const struct priority_weights *weights, bool is_long, bool is_normalized,
                      bool with_user);

/* One row, with each weight in the column of its factor. */
void priority_weights_print(const struct priority_weights *weights, const struct table *table,
                            FILE *stream);
