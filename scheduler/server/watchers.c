#include "scheduler/server/watchers.h"

#include "common/clock.h"
#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/server/nodes.h"
#include "scheduler/server/outbox.h"

struct watchers {
    struct server *server;
    GHashTable *clients; /* A GSList of them for each job. */
    GHashTable *jobs;    /* The id that each of those clients watches. */
};

struct watchers *watchers_new(struct server *server)
{
    struct watchers *watchers = xcalloc(1, sizeof *watchers);
    *watchers =
        (struct watchers){ server, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
    return watchers;
}

static void tell(struct client *client, const JobInfo *job)
{
    Allocation allocation = nodes_locate(client->server->nodes, job);
    autofree char **addresses = allocation.relay_addresses;
    Reply reply = REPLY__INIT;
    reply.allocation = &allocation;
    MESSAGE_SET(&reply, job_id, job->status->id);
    MESSAGE_SET(&reply, more, !job_state_is_final(job->status->state));
    client_reply_after_commit(client, &reply);
}

void watchers_tell(struct watchers *watchers, const JobInfo *job)
{
    void *key = GUINT_TO_POINTER(job->status->id);
    GSList *clients = g_hash_table_lookup(watchers->clients, key);
    for (const GSList *item = clients; item; item = item->next)
        tell(item->data, job);
    if (!clients || !job_state_is_final(job->status->state))
        return;
    for (const GSList *item = clients; item; item = item->next)
        g_hash_table_remove(watchers->jobs, item->data);
    g_hash_table_remove(watchers->clients, key);
    g_slist_free(clients);
}

static void cancel_if_pending(struct server *server, uint32_t id)
{
    JobInfo job;
    if (!core_describe_job(server->core, id, &job) || job.status->state != JOB_STATE__PENDING)
        return;
    JobSelector selector = JOB_SELECTOR__INIT;
    selector.id = id;
    ControlJobs cancel = CONTROL_JOBS__INIT;
    cancel.action = CONTROL_JOBS__ACTION__CANCEL;
    cancel.jobs = (JobSelector *[]){ &selector };
    cancel.n_jobs = 1;
    g_ptr_array_unref(core_control(server->core, wall_clock_ms(),
                                   (struct caller){ .uid = job.submission->uid }, &cancel));
    server_act(server);
}

static void on_leaving(struct client *client)
{
    struct watchers *watchers = client->server->watchers;
    void *key = g_hash_table_lookup(watchers->jobs, client);
    if (!key)
        return;
    g_hash_table_remove(watchers->jobs, client);
    GSList *others = g_slist_remove(g_hash_table_lookup(watchers->clients, key), client);
    if (others)
        g_hash_table_insert(watchers->clients, key, others);
    else
        g_hash_table_remove(watchers->clients, key);
    if (client->request->kind_case == REQUEST__KIND_SUBMIT)
        cancel_if_pending(client->server, GPOINTER_TO_UINT(key));
}

void watchers_add(struct watchers *watchers, struct client *client, uint32_t id)
{
    JobInfo job;
    if (!core_describe_job(watchers->server->core, id, &job)) {
        struct error err;
        error_set(&err, ENOENT, "there is no job %u, or it ended some time ago", id);
        client_refuse(client, &err);
        return;
    }
    tell(client, &job);
    if (job_state_is_final(job.status->state))
        return;
    void *key = GUINT_TO_POINTER(id);
    g_hash_table_insert(watchers->jobs, client, key);
    g_hash_table_insert(watchers->clients, key,
                        g_slist_prepend(g_hash_table_lookup(watchers->clients, key), client));
    client->on_leaving = on_leaving;
    if (client_has_gone(client))
        on_leaving(client);
}

void serve_watch_job(struct client *client)
{
    watchers_add(client->server->watchers, client, client->request->watch_job->id);
    outbox_flush(client->server->outbox);
}
