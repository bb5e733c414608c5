#include "cli/sublet/daemon.h"
#include "cli/sublet/subcommands.h"
#include "common/memory.h"

static int stop_node(const struct local_cluster *cluster, const char *node, struct error *err)
{
    if (daemon_stop(cluster, node, err) < 0)
        return -err->code;
    return daemon_clean_node(cluster, node, err);
}

int sublet_down(const struct sublet_options *options, struct error *err)
{
    autofree char *path = local_cluster_choose(options->dir);
    cleanup_with(local_cluster_close) struct local_cluster cluster = CLOSED_CLUSTER;
    int result = local_cluster_open(path, &cluster, err);
    if (result == -ENOENT) {
        printf("There is no cluster in %s.\n", path);
        return 0;
    }
    /* The scheduler goes first, or it would move the jobs of each stopped node to the next. */
    if (result < 0 || daemon_stop(&cluster, SCHEDULER_NAME, err) < 0 ||
        daemon_visit_nodes(&cluster, stop_node, err) < 0 ||
        daemon_stop(&cluster, RELAY_NAME, err) < 0)
        return -err->code;
    printf("The cluster in %s is down.\n", cluster.path);
    return 0;
}
