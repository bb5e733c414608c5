/* The texts about nodes and partitions that scontrol, sinfo and their JSON have in common. */
#pragma once

#include "cli/cluster_info.h"
#include "cli/table.h"
#include "cli/words.h"

const char *node_text_state(const NodeInfo *node); /* "IDLE+DRAIN" */

/* "cpu=8,mem=16G,billing=8" */
const char *node_text_configured(struct cell *cell, const NodeInfo *node);
const char *node_text_allocated(struct cell *cell, const NodeInfo *node);
const char *partition_text_resources(struct cell *cell, const ClusterInfo *cluster,
                                     const PartitionInfo *partition);

struct words node_partitions(const ClusterInfo *cluster, uint32_t node); /* Their names. */
uint64_t partition_cpus(const ClusterInfo *cluster, const PartitionInfo *partition);
