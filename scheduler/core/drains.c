/* What admins do to nodes. */
#include "common/hostlist.h"
#include "common/message.h"
#include "scheduler/core/job.h"
#include "scheduler/core/reconcile.h"
#include "scheduler/core/saving.h"
#include "scheduler/core/view.h"

void core_restore_drain(struct core *core, unsigned node, Drain *drain)
{
    core->nodes[node].drain = drain;
}

static void set_drain(struct core *core, int64_t now, struct caller caller,
                      const ControlNodes *request, struct node *node)
{
    Drain drain = DRAIN__INIT;
    drain.reason = request->reason ?: "";
    drain.uid = caller.uid;
    drain.time = now;
    message_free(node->drain);
    node->drain = request->action == CONTROL_NODES__ACTION__RESUME ? NULL : message_copy(&drain);
    node_touch(core, node);
    struct action record = { .kind = ACTION_RECORD_NODE, .node = node->config->index };
    g_array_append_val(core->actions, record);
}

/* Adds to the jobs that have been asked, since one may be on thousands of the nodes. */
static void evacuate(struct core *core, const struct node *node, GHashTable *asked)
{
    g_autoptr(GList) jobs = g_list_sort(g_hash_table_get_keys(node->attempts), job_compare);
    struct error ignored; /* Whoever asked sees which jobs stay. */
    for (GList *item = jobs; item; item = item->next)
        if (g_hash_table_add(asked, item->data))
            saving_ask(core, item->data, DEPARTURE__EVACUATED, &ignored);
}

static int check_nodes(const struct core *core, const ControlNodes *request,
                       const struct hostlist *names, struct error *err)
{
    if (names->count == 0)
        return error_set(err, EINVAL, "no node is named");
    for (size_t i = 0; i < names->count; i++) {
        const struct node *node = node_named(core, names->names[i]);
        if (!node)
            return error_set(err, ENOENT, "there is no node %s", names->names[i]);
        if (request->action == CONTROL_NODES__ACTION__DOWN && node->up)
            return error_set(err, EBUSY,
                             "node %s is responding; drain or evacuate it, and mark it down only "
                             "once it is off",
                             names->names[i]);
    }
    return 0;
}

int core_control_nodes(struct core *core, int64_t now, struct caller caller,
                       const ControlNodes *request, struct error *err)
{
    if (!caller.is_admin)
        return error_set(err, EPERM, "only an admin may change the state of a node");
    cleanup_with(hostlist_clear) struct hostlist names = { 0 };
    if (hostlist_expand(request->nodes, &names, err) < 0 ||
        check_nodes(core, request, &names, err) < 0)
        return -err->code;
    core->now = now;
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < names.count; i++) {
        struct node *node = node_named(core, names.names[i]);
        set_drain(core, now, caller, request, node);
        if (request->action == CONTROL_NODES__ACTION__EVACUATE)
            evacuate(core, node, asked);
        else if (request->action == CONTROL_NODES__ACTION__DOWN)
            node_write_off(core, now, node);
    }
    return 0;
}
