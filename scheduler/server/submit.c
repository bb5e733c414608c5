#include "scheduler/server/submit.h"

#include <string.h>

#include "common/clock.h"
#include "common/message.h"
#include "scheduler/server/clients.h"
#include "scheduler/server/identity.h"
#include "scheduler/server/mail.h"
#include "scheduler/server/outbox.h"
#include "scheduler/server/watchers.h"

enum {
    TOKEN_BYTES = 16,
    TOKEN_LIFE_MS = 10 * 60 * 1000, /* Well past the time for which a command tries again. */
    MAX_CONTEXT_BYTES = 4 << 20,    /* More than exec() would take. */
};

struct receipt {
    uint8_t token[TOKEN_BYTES];
    uint32_t uid;
    uint32_t id;
    int64_t expiry;
};

struct submissions {
    struct directory *directory;
    GTree *receipts; /* Users choose the keys, which rules out a hash table. */
    GQueue by_age;
};

static int compare_receipts(const void *left, const void *right)
{
    const struct receipt *a = left, *b = right;
    return memcmp(a->token, b->token, TOKEN_BYTES) ?: (a->uid > b->uid) - (a->uid < b->uid);
}

static struct receipt receipt_for(uint32_t id, uint32_t uid, ProtobufCBinaryData token)
{
    struct receipt receipt = { .uid = uid, .id = id, .expiry = steady_clock_ms() + TOKEN_LIFE_MS };
    memcpy(receipt.token, token.data, MIN(token.len, TOKEN_BYTES));
    return receipt;
}

static void remember(void *argument, uint32_t id, uint32_t uid, ProtobufCBinaryData token)
{
    struct submissions *submissions = argument;
    for (struct receipt *old;
         (old = g_queue_peek_head(&submissions->by_age)) && old->expiry < steady_clock_ms();) {
        g_tree_remove(submissions->receipts, old);
        free(g_queue_pop_head(&submissions->by_age));
    }
    struct receipt *receipt = xcalloc(1, sizeof *receipt);
    *receipt = receipt_for(id, uid, token);
    g_tree_insert(submissions->receipts, receipt, receipt);
    g_queue_push_tail(&submissions->by_age, receipt);
}

struct submissions *submissions_new(struct server *server)
{
    struct submissions *submissions = xcalloc(1, sizeof *submissions);
    submissions->directory = directory_new(server->loop);
    submissions->receipts = g_tree_new(compare_receipts);
    store_each_token_since(server->store, wall_clock_ms() - TOKEN_LIFE_MS, remember, submissions);
    return submissions;
}

static int check_submit(const Submit *submit, const struct user *user, uid_t uid, struct error *err)
{
    if (!user)
        return error_set(err, EPERM, "the scheduler's host knows no user with uid %u", uid);
    if (geteuid() != 0 && uid != geteuid())
        return error_set(err, EPERM,
                         "this cluster runs without root, so it serves only its own user");
    if (submit->token.len != TOKEN_BYTES)
        return error_set(err, EINVAL, "a submission's token must be %d bytes", TOKEN_BYTES);
    const JobRequest *request = submit->request;
    if (request->interactive && (submit->script.len || request->array_tasks || request->requeue))
        return error_set(err, EINVAL,
                         "an interactive job has no script, is no array, and is never requeued");
    if (!request->interactive && (submit->script.len == 0 || submit->script.len > MAX_SCRIPT_BYTES))
        return error_set(err, E2BIG, "a script must have from 1 byte to %d MiB",
                         MAX_SCRIPT_BYTES >> 20);
    if (job_context__get_packed_size(submit->context) > MAX_CONTEXT_BYTES)
        return error_set(err, E2BIG,
                         "the environment and arguments are past the limit of %d MiB; use --export",
                         MAX_CONTEXT_BYTES >> 20);
    return mail_check_request(submit->request, err);
}

static int enqueue(struct server *server, const Submit *submit, const struct user *user,
                   uint32_t *id, struct error *err)
{
    const Identity *identity = user->identity;
    struct receipt probe = receipt_for(0, identity->uid, submit->token);
    const struct receipt *earlier = g_tree_lookup(server->submissions->receipts, &probe);
    if (earlier) {
        *id = earlier->id;
        return 0;
    }

    struct submitter submitter = {
        .uid = identity->uid,
        .gid = identity->gid,
        .user = identity->name,
        .group = user->group,
        .groups = (const char *const *)user->group_names,
    };
    if (core_submit(server->core, wall_clock_ms(), &submitter, submit->request, id, err) < 0)
        return -err->code;
    JobInfo job;
    core_describe_job(server->core, *id, &job);
    JobContext context = *submit->context;
    context.identity = user->identity;
    context.base.n_unknown_fields = 0;
    batch_add_submission(outbox_batch(server->outbox), job.submission, submit->token,
                         submit->script, &context);
    remember(server->submissions, *id, identity->uid, submit->token);
    return 0;
}

static void on_identified(const struct user *user, void *argument)
{
    struct client *client = argument;
    struct server *server = client->server;
    const Submit *submit = client->request->submit;
    struct error err;
    uint32_t id = 0;
    if (check_submit(submit, user, client->credentials.uid, &err) < 0 ||
        enqueue(server, submit, user, &id, &err) < 0) {
        client_refuse(client, &err);
    } else if (submit->request->interactive) {
        server_act(server);
        watchers_add(server->watchers, client, id);
        outbox_flush(server->outbox);
    } else {
        Reply reply = REPLY__INIT;
        MESSAGE_SET(&reply, job_id, id);
        reply.warning = (char *)mail_warning(server->site, submit->request);
        client_reply_after_commit(client, &reply);
        server_act(server);
    }
    client_unref(client);
}

void serve_submit(struct client *client)
{
    directory_look_up(client->server->submissions->directory, client->credentials.uid,
                      client->credentials.gid, on_identified, client_ref(client));
}
