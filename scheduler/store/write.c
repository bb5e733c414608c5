#include <openssl/sha.h>

#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/store/database.h"

struct change {
    bool (*apply)(struct database *database, const struct change *change);
    uint32_t submission;
    uint32_t job, uid, attempt, step;
    int64_t time, submit_time;
    int exit_code;     /* Negative until the job ends. */
    char *name, *user; /* The first is a node's or an account's. */
    ProtobufCBinaryData record, token, script, context;
};

struct batch {
    GArray *changes;
    GHashTable *job_changes; /* By job id: an index into changes. */
};

static void change_clear(void *argument)
{
    struct change *change = argument;
    free(change->name);
    free(change->user);
    free(change->record.data);
    free(change->token.data);
    free(change->script.data);
    free(change->context.data);
}

struct batch *batch_new(void)
{
    struct batch *batch = xcalloc(1, sizeof *batch);
    batch->changes = g_array_new(false, false, sizeof(struct change));
    g_array_set_clear_func(batch->changes, change_clear);
    batch->job_changes = g_hash_table_new(NULL, NULL);
    return batch;
}

void batch_free(struct batch *batch)
{
    g_array_unref(batch->changes);
    g_hash_table_unref(batch->job_changes);
    free(batch);
}

bool batch_is_empty(const struct batch *batch)
{
    return batch->changes->len == 0;
}

static void bind_bytes(sqlite3_stmt *statement, int index, ProtobufCBinaryData bytes)
{
    sqlite3_bind_blob64(statement, index, bytes.data ?: (uint8_t *)"", bytes.len, SQLITE_STATIC);
}

static bool run(sqlite3_stmt *statement)
{
    return sqlite3_step(statement) == SQLITE_DONE;
}

static bool run_for(struct database *database, const char *sql, int64_t id)
{
    autoreset sqlite3_stmt *statement = database_prepare(database, sql);
    sqlite3_bind_int64(statement, 1, id);
    return run(statement);
}

/* Returns the blob's id, or 0. */
static int64_t use_blob(struct database *database, ProtobufCBinaryData bytes)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes.data, bytes.len, digest);
    autoreset sqlite3_stmt *upsert = database_prepare(
        database, "INSERT INTO blobs (digest, uses, data) VALUES (?, 1, ?) "
                  "ON CONFLICT (digest) DO UPDATE SET uses = uses + 1 RETURNING id");
    bind_bytes(upsert, 1, (ProtobufCBinaryData){ sizeof digest, digest });
    bind_bytes(upsert, 2, bytes);
    int64_t id = sqlite3_step(upsert) == SQLITE_ROW ? sqlite3_column_int64(upsert, 0) : 0;
    return id && run(upsert) ? id : 0;
}

static bool insert_submission(struct database *database, const struct change *change)
{
    int64_t script = use_blob(database, change->script);
    int64_t context = script ? use_blob(database, change->context) : 0;
    if (!context)
        return false;
    autoreset sqlite3_stmt *insert =
        database_prepare(database, "INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?, ?)");
    sqlite3_bind_int64(insert, 1, change->submission);
    sqlite3_bind_int64(insert, 2, change->uid);
    sqlite3_bind_int64(insert, 3, change->time);
    bind_bytes(insert, 4, change->token);
    sqlite3_bind_int64(insert, 5, script);
    sqlite3_bind_int64(insert, 6, context);
    bind_bytes(insert, 7, change->record);
    return run(insert);
}

static ProtobufCBinaryData copy_bytes(ProtobufCBinaryData bytes)
{
    return (ProtobufCBinaryData){ bytes.len, g_memdup2(bytes.data, bytes.len) };
}

void batch_add_submission(struct batch *batch, const Submission *record, ProtobufCBinaryData token,
                          ProtobufCBinaryData script, const JobContext *context)
{
    struct change change = {
        .apply = insert_submission,
        .submission = record->id,
        .uid = record->uid,
        .time = record->time,
        .record = message_pack(record),
        .token = copy_bytes(token),
        .script = copy_bytes(script),
        .context = message_pack(context),
    };
    g_array_append_val(batch->changes, change);
}

static bool update_submission(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *update =
        database_prepare(database, "UPDATE submissions SET record = ?2 WHERE id = ?1");
    sqlite3_bind_int64(update, 1, change->submission);
    bind_bytes(update, 2, change->record);
    return run(update);
}

void batch_put_submission(struct batch *batch, const Submission *record)
{
    struct change change = {
        .apply = update_submission,
        .submission = record->id,
        .record = message_pack(record),
    };
    g_array_append_val(batch->changes, change);
}

static bool upsert_job(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *upsert = database_prepare(
        database,
        "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?1) ON CONFLICT (id) DO UPDATE "
        "SET end_time = ?3, exit_code = ?4, status = ?5, uid = ?6, submit_time = ?7, span = ?8");
    sqlite3_bind_int64(upsert, 1, change->job);
    sqlite3_bind_int64(upsert, 2, change->submission);
    sqlite3_bind_int64(upsert, 3, change->time);
    bind_bytes(upsert, 5, change->record);
    if (change->exit_code >= 0) {
        sqlite3_bind_int(upsert, 4, change->exit_code);
        sqlite3_bind_int64(upsert, 6, change->uid);
        sqlite3_bind_int64(upsert, 7, change->submit_time);
        sqlite3_bind_int(upsert, 8, history_span(change->time - change->submit_time));
    }
    return run(upsert);
}

void batch_put_job(struct batch *batch, const Submission *submission, const JobStatus *status)
{
    bool ended = job_state_is_final(status->state);
    struct change change = {
        .apply = upsert_job,
        .submission = submission->id,
        .uid = submission->uid,
        .submit_time = submission->time,
        .job = status->id,
        .time = ended ? status->end_time : INT64_MAX,
        .exit_code = ended ? (int)job_exit_code(status) : -1,
        .record = message_pack(status),
    };
    /* Each node of a wide job changes it, and only the last word counts. */
    void *id = GUINT_TO_POINTER(status->id), *index = NULL;
    if (g_hash_table_lookup_extended(batch->job_changes, id, NULL, &index)) {
        struct change *earlier =
            &g_array_index(batch->changes, struct change, GPOINTER_TO_UINT(index));
        change_clear(earlier);
        *earlier = change;
        return;
    }
    g_hash_table_insert(batch->job_changes, id, GUINT_TO_POINTER(batch->changes->len));
    g_array_append_val(batch->changes, change);
}

static bool replace_step(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *replace =
        database_prepare(database, "REPLACE INTO steps VALUES (?, ?, ?, ?, ?)");
    sqlite3_bind_int64(replace, 1, change->job);
    sqlite3_bind_int64(replace, 2, change->attempt);
    sqlite3_bind_int64(replace, 3, change->step);
    sqlite3_bind_int64(replace, 4, change->time);
    bind_bytes(replace, 5, change->record);
    return run(replace);
}

void batch_put_steps(struct batch *batch, const AttemptEnd *end)
{
    for (size_t i = 0; i < end->n_steps; i++) {
        struct change change = {
            .apply = replace_step,
            .job = end->id->job,
            .attempt = end->id->attempt,
            .step = end->steps[i]->id,
            .time = end->steps[i]->start_time,
            .record = message_pack(end->steps[i]),
        };
        g_array_append_val(batch->changes, change);
    }
}

static bool replace_drain(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *replace =
        database_prepare(database, "REPLACE INTO drains VALUES (?, ?)");
    sqlite3_bind_text(replace, 1, change->name, -1, SQLITE_STATIC);
    bind_bytes(replace, 2, change->record);
    return run(replace);
}

static bool delete_drain(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *removal =
        database_prepare(database, "DELETE FROM drains WHERE node = ?");
    sqlite3_bind_text(removal, 1, change->name, -1, SQLITE_STATIC);
    return run(removal);
}

void batch_put_drain(struct batch *batch, const char *node, const Drain *drain)
{
    struct change change = { .apply = drain ? replace_drain : delete_drain, .name = xstrdup(node) };
    if (drain)
        change.record = message_pack(drain);
    g_array_append_val(batch->changes, change);
}

static bool replace_usage(struct database *database, const struct change *change)
{
    autoreset sqlite3_stmt *replace =
        database_prepare(database, "REPLACE INTO usage VALUES (?, ?, ?)");
    sqlite3_bind_text(replace, 1, change->name, -1, SQLITE_STATIC);
    sqlite3_bind_text(replace, 2, change->user, -1, SQLITE_STATIC);
    bind_bytes(replace, 3, change->record);
    return run(replace);
}

void batch_put_usage(struct batch *batch, const Consumption *consumption)
{
    struct change change = {
        .apply = replace_usage,
        .name = xstrdup(consumption->account),
        .user = xstrdup(consumption->user),
        .record = message_pack(consumption),
    };
    g_array_append_val(batch->changes, change);
}

static bool release_payload(struct database *database, const struct change *change)
{
    static const char *const steps[] = {
        "UPDATE blobs SET uses = uses - 1 WHERE id = (SELECT script FROM submissions WHERE id = ?)",
        "UPDATE blobs SET uses = uses - 1 WHERE id = (SELECT context FROM submissions WHERE id = "
        "?)",
        ("DELETE FROM blobs WHERE uses = 0 AND id IN (SELECT script FROM submissions WHERE id = ?1 "
         "UNION ALL SELECT context FROM submissions WHERE id = ?1)"),
        "UPDATE submissions SET script = NULL, context = NULL WHERE id = ?",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++)
        if (!run_for(database, steps[i], change->submission))
            return false;
    return true;
}

void batch_release_payload(struct batch *batch, uint32_t submission)
{
    struct change change = { .apply = release_payload, .submission = submission };
    g_array_append_val(batch->changes, change);
}

static bool run_plain(struct database *database, const char *sql)
{
    autoreset sqlite3_stmt *statement = database_prepare(database, sql);
    return run(statement);
}

int store_commit(struct store *store, const struct batch *batch, struct error *err)
{
    struct database *database = &store->writer;
    bool good = run_plain(database, "BEGIN IMMEDIATE");
    for (unsigned i = 0; good && i < batch->changes->len; i++) {
        const struct change *change = &g_array_index(batch->changes, struct change, i);
        good = change->apply(database, change);
    }
    if (good && run_plain(database, "COMMIT"))
        return 0;
    int result = database_error(database, err);
    run_plain(database, "ROLLBACK");
    return result;
}
