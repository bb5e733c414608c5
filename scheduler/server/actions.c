#include "common/job_state.h"
#include "scheduler/server/mail.h"
#include "scheduler/server/nodes.h"
#include "scheduler/server/outbox.h"
#include "scheduler/server/ticker.h"
#include "scheduler/server/waiters.h"
#include "scheduler/server/watchers.h"

static void record_node(struct server *server, unsigned node)
{
    NodeInfo info = NODE_INFO__INIT;
    core_describe_node(server->core, node, &info);
    batch_put_drain(outbox_batch(server->outbox), server->site->nodes[node].name, info.drain);
}

static void perform(struct server *server, const struct action *action, GHashTable *recorded)
{
    if (action->kind == ACTION_ORDER || action->kind == ACTION_FORGET) {
        nodes_instruct(server->nodes, action); /* Perhaps about a job that is long gone. */
        return;
    }
    if (action->kind == ACTION_RECORD_NODE) {
        record_node(server, action->node);
        return;
    }
    if (action->kind == ACTION_RECORD_USAGE) {
        Consumption consumption;
        core_describe_usage(server->core, action->association, &consumption);
        batch_put_usage(outbox_batch(server->outbox), &consumption);
        return;
    }
    JobInfo job;
    core_describe_job(server->core, action->job, &job);
    struct batch *batch = outbox_batch(server->outbox);
    switch (action->kind) {
    case ACTION_RECORD_JOB:
        if (!g_hash_table_add(recorded, job.status))
            break;
        batch_put_job(batch, job.submission, job.status);
        watchers_tell(server->watchers, &job);
        break;
    case ACTION_RECORD_SUBMISSION:
        batch_put_submission(batch, job.submission);
        break;
    case ACTION_LAUNCH:
        nodes_launch(server->nodes, action, &job);
        break;
    case ACTION_SUBMISSION_ENDED:
        batch_release_payload(batch, job.submission->id);
        waiters_wake(server->waiters, job.submission->id);
        mail_announce(server->mailer, action->kind, &job);
        break;
    default:
        mail_announce(server->mailer, action->kind, &job);
    }
}

void server_act(struct server *server)
{
    g_autoptr(GArray) actions = core_take_actions(server->core);
    g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < actions->len; i++)
        perform(server, &g_array_index(actions, struct action, i), recorded);
    ticker_heed_core(server->ticker);
    outbox_flush(server->outbox);
}
