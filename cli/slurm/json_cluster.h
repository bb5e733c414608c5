/* Whole JSON documents of nodes and partitions, on stdout. */
#pragma once

#include "cli/slurm/node_groups.h"

/* As scontrol does. Each takes indexes into the cluster's. */
void json_print_nodes(const ClusterInfo *cluster, const uint32_t *nodes, size_t count);
void json_print_partitions(const ClusterInfo *cluster, const uint32_t *partitions, size_t count);

/* As sinfo does. The groups have been made exactly, with these columns. */
#define JSON_GROUPING                                                                              \
    "Partition,StateComplete,SocketCoreThread,CPUs,Memory,Weight,Features,Gres,GresUsed,Reason,"   \
    "TimeStamp"
void json_print_node_groups(const ClusterInfo *cluster, const struct node_groups *groups);
