#include "cli/node_control.h"

#include <string.h>

#include "cli/cluster_info.h"
#include "cli/connection.h"
#include "common/message.h"

int nodes_meant(const char *text, char **out, struct error *err)
{
    if (strcasecmp(text, "ALL") != 0) {
        *out = xstrdup(text);
        return 0;
    }
    automessage ClusterInfo *cluster = NULL;
    if (cluster_info_load(&cluster, err) < 0)
        return -err->code;
    autofree uint32_t *all = xcalloc(cluster->n_nodes, sizeof *all);
    for (uint32_t i = 0; i < cluster->n_nodes; i++)
        all[i] = i;
    *out = cluster_node_list(cluster, all, cluster->n_nodes);
    return 0;
}

int node_control(ControlNodes__Action action, const char *nodes, const char *reason,
                 struct error *err)
{
    ControlNodes control = CONTROL_NODES__INIT;
    control.action = action;
    control.nodes = (char *)nodes;
    control.reason = (char *)reason;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_CONTROL_NODES;
    request.control_nodes = &control;
    automessage Reply *reply = NULL;
    return scheduler_call(&request, &reply, err);
}
