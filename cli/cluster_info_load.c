/* Apart from the rest, which looks up users and so cannot be linked statically. */
#include "cli/cluster_info.h"
#include "cli/connection.h"
#include "common/message.h"

static bool is_sound(const ClusterInfo *cluster)
{
    for (size_t i = 0; i < cluster->n_partitions; i++)
        for (size_t j = 0; j < cluster->partitions[i]->n_nodes; j++)
            if (cluster->partitions[i]->nodes[j] >= cluster->n_nodes)
                return false;
    return true;
}

int cluster_info_load(ClusterInfo **out, struct error *err)
{
    DescribeCluster describe = DESCRIBE_CLUSTER__INIT;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_DESCRIBE_CLUSTER;
    request.describe_cluster = &describe;

    automessage Reply *reply = NULL;
    if (scheduler_call(&request, &reply, err) < 0)
        return -err->code;
    if (!reply->cluster || !is_sound(reply->cluster))
        return error_set(err, EBADMSG, "the scheduler's description of the cluster is damaged");
    *out = take_pointer(&reply->cluster);
    return 0;
}
