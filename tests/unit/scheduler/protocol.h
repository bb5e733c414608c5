/* What holds between the stored records and the nodes: each part knows what to do, nothing is left
 * behind, and work is lost only where a history has noted a mishap. */
#pragma once

#include "cluster.h"

void check_protocol(const struct cluster *cluster);

/* For a node that has just been given up for lost. */
void check_that_nobody_waits_for(const struct cluster *cluster, unsigned node);

/* Whether the job has a share or an image there. */
bool uses_node(const struct cluster *cluster, uint32_t job, unsigned node);
