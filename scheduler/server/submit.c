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
    EXPIRIES_AT_ONCE = 64,
    MAX_DEPENDENCIES = 10 * 1000,
    TOKEN_LIFE_MS = 10 * 60 * 1000, /* Well past the time for which a command tries again. */
    MAX_CONTEXT_BYTES = 4 << 20,    /* More than exec() would take. */
};

struct receipt {
    uint32_t token[TOKEN_BYTES / sizeof(uint32_t)];
    uint32_t uid, id;
    int64_t expiry;
    struct receipt *younger;
};

struct submissions {
    struct directory *directory;
    GHashTable *receipts;
    struct receipt *oldest, *youngest;
};

/* Users choose the tokens, so the hash has secret factors. */
static uint64_t hash_factors[TOKEN_BYTES / sizeof(uint32_t) + 1];

static unsigned hash_receipt(const void *argument)
{
    const struct receipt *receipt = argument;
    uint64_t sum = hash_factors[0] * receipt->uid;
    for (size_t i = 0; i < ARRAY_LENGTH(receipt->token); i++)
        sum += hash_factors[i + 1] * receipt->token[i];
    return (unsigned)(sum >> 32);
}

static gboolean are_same_receipt(const void *left, const void *right)
{
    const struct receipt *a = left, *b = right;
    return a->uid == b->uid && memcmp(a->token, b->token, TOKEN_BYTES) == 0;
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
    struct receipt *receipt = xcalloc(1, sizeof *receipt);
    *receipt = receipt_for(id, uid, token);
    g_hash_table_add(submissions->receipts, receipt);
    *(submissions->youngest ? &submissions->youngest->younger : &submissions->oldest) = receipt;
    submissions->youngest = receipt;
    for (int i = 0;
         i < EXPIRIES_AT_ONCE && submissions->oldest->expiry < receipt->expiry - TOKEN_LIFE_MS;
         i++) {
        autofree struct receipt *old = submissions->oldest;
        submissions->oldest = old->younger;
        g_hash_table_remove(submissions->receipts, old);
    }
}

struct submissions *submissions_new(struct server *server)
{
    struct submissions *submissions = xcalloc(1, sizeof *submissions);
    submissions->directory = directory_new(server->loop);
    arc4random_buf(hash_factors, sizeof hash_factors);
    submissions->receipts = g_hash_table_new(hash_receipt, are_same_receipt);
    store_each_token_since(server->store, wall_clock_ms() - TOKEN_LIFE_MS, remember, submissions);
    return submissions;
}

static int check_options(const JobRequest *request, struct error *err)
{
    if (request->n_dependencies > MAX_DEPENDENCIES)
        return error_set(err, E2BIG, "a job may have at most %d dependencies; wait for an array",
                         MAX_DEPENDENCIES);
    return mail_check_request(request, err);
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
    return check_options(request, err);
}

static GHashTable *read_ended(struct store *store, const JobRequest *request)
{
    g_autoptr(GHashTable) needs_all = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < request->n_dependencies; i++) {
        const Dependency *dependency = request->dependencies[i];
        if (dependency->has_array_task || dependency->kind == DEPENDENCY__KIND__AFTERCORR)
            g_hash_table_add(needs_all, GUINT_TO_POINTER(dependency->job));
    }
    GHashTable *ended = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < request->n_dependencies; i++) {
        void *id = GUINT_TO_POINTER(request->dependencies[i]->job);
        if (g_hash_table_contains(ended, id))
            continue;
        GPtrArray *statuses = g_ptr_array_new_with_free_func(message_free);
        store_read_ended(store, GPOINTER_TO_UINT(id), g_hash_table_contains(needs_all, id),
                         statuses);
        g_hash_table_insert(ended, id, statuses);
    }
    return ended;
}

static void submitter_clear(struct submitter *submitter)
{
    g_clear_pointer(&submitter->ended, g_hash_table_unref);
}

static struct submitter submitter_of(const struct client *client, const struct user *user,
                                     const JobRequest *request)
{
    return (struct submitter){
        .uid = user->identity->uid,
        .gid = user->identity->gid,
        .user = user->identity->name,
        .group = user->group,
        .groups = (const char *const *)user->group_names,
        .is_admin = caller_of(client).is_admin,
        .ended = request->n_dependencies ? read_ended(client->server->store, request) : NULL,
    };
}

static void try_out(struct client *client, const struct user *user)
{
    cleanup_with(submitter_clear) struct submitter submitter =
        submitter_of(client, user, client->request->submit->request);
    struct error err;
    automessage JobInfo *job = core_try(client->server->core, wall_clock_ms(), &submitter,
                                        client->request->submit->request, &err);
    Reply reply = REPLY__INIT;
    reply.jobs = &job;
    reply.n_jobs = 1;
    if (job)
        client_reply(client, &reply);
    else
        client_refuse(client, &err);
}

static int enqueue(const struct client *client, const struct user *user, uint32_t *id,
                   struct error *err)
{
    struct server *server = client->server;
    const Submit *submit = client->request->submit;
    const Identity *identity = user->identity;
    struct receipt probe = receipt_for(0, identity->uid, submit->token);
    const struct receipt *earlier = g_hash_table_lookup(server->submissions->receipts, &probe);
    if (earlier) {
        *id = earlier->id;
        return 0;
    }

    cleanup_with(submitter_clear) struct submitter submitter =
        submitter_of(client, user, submit->request);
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
        (!submit->is_test && enqueue(client, user, &id, &err) < 0)) {
        client_refuse(client, &err);
    } else if (submit->is_test) {
        try_out(client, user);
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

static int update_job(const struct client *client, const struct user *user, struct error *err)
{
    const UpdateJob *update = client->request->update_job;
    if (!user)
        return error_set(err, EPERM, "the scheduler's host no longer knows its user");
    if (check_options(update->values, err) < 0)
        return -err->code;
    cleanup_with(submitter_clear) struct submitter submitter =
        submitter_of(client, user, update->values);
    return core_update(client->server->core, wall_clock_ms(), &submitter, update, err);
}

static void on_job_user_identified(const struct user *user, void *argument)
{
    struct client *client = argument;
    struct error err;
    if (update_job(client, user, &err) < 0) {
        client_refuse(client, &err);
    } else {
        client_reply_after_commit(client, &(Reply)REPLY__INIT);
        server_act(client->server);
    }
    client_unref(client);
}

/* It is admitted anew for its own user, whoever asks. */
void serve_update_job(struct client *client)
{
    struct error err;
    const Submission *submission =
        client_own_submission(client, client->request->update_job->job->id, &err);
    if (submission)
        directory_look_up(client->server->submissions->directory, submission->uid, submission->gid,
                          on_job_user_identified, client_ref(client));
    else
        client_refuse(client, &err);
}
