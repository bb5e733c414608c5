#include "cli/evacuation.h"
#include "cli/node_control.h"
#include "cli/sublet/local_cluster.h"
#include "cli/sublet/subcommands.h"
#include "common/cluster_dir.h"

int sublet_evacuate(const struct sublet_options *options, struct error *err)
{
    autofree char *path = local_cluster_choose(options->dir);
    setenv(CLUSTER_VARIABLE, path, true);
    autofree char *nodes = NULL;
    if (nodes_meant(options->operand, &nodes, err) < 0)
        return -err->code;
    return evacuate(nodes, options->reason, err);
}
