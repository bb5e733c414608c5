#include "common/log.h"
#include "common/message.h"
#include "scheduler/store/database.h"

/* The rows of jobs that the id in ?1 names. */
#define JOBS_NAMED "FROM jobs WHERE (id = ?1 OR (submission = ?1 AND submission != id))"

static sqlite3_stmt *query_with(struct store *store, const char *sql, int64_t value)
{
    sqlite3_stmt *query = database_prepare(&store->reader, sql);
    sqlite3_bind_int64(query, 1, value);
    return query;
}

bool store_next_row(struct store *store, sqlite3_stmt *query)
{
    int result = sqlite3_step(query);
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        struct error err;
        database_error(&store->reader, &err);
        log_fatal(&err);
    }
    return result == SQLITE_ROW;
}

static uint32_t column_id(sqlite3_stmt *query, int column)
{
    return (uint32_t)sqlite3_column_int64(query, column);
}

static ProtobufCBinaryData column_bytes(sqlite3_stmt *query, int column)
{
    uint8_t *data = (uint8_t *)sqlite3_column_blob(query, column);
    return (ProtobufCBinaryData){ (size_t)sqlite3_column_bytes(query, column), data };
}

static void *column_message(sqlite3_stmt *query, int column, const ProtobufCMessageDescriptor *type)
{
    ProtobufCBinaryData bytes = column_bytes(query, column);
    void *message = message_unpack(type, bytes.data, bytes.len);
    if (!message) {
        struct error err;
        error_set(&err, EBADMSG, "the database holds a damaged %s; restore it from a backup",
                  type->name);
        log_fatal(&err);
    }
    return message;
}

static void run_on_reader(struct store *store, const char *sql)
{
    autoreset sqlite3_stmt *statement = database_prepare(&store->reader, sql);
    store_next_row(store, statement);
}

void store_begin_reading(struct store *store)
{
    run_on_reader(store, "BEGIN");
}

void store_end_reading(struct store *store)
{
    run_on_reader(store, "COMMIT");
}

uint32_t store_last_id(struct store *store)
{
    autoreset sqlite3_stmt *query = database_prepare(&store->reader, "SELECT max(id) FROM jobs");
    return store_next_row(store, query) ? column_id(query, 0) : 0;
}

void store_each_job_since(struct store *store, int64_t since,
                          void (*visit)(void *context, const struct found_job *job), void *context)
{
    autoreset sqlite3_stmt *query =
        query_with(store,
                   "SELECT submission, record, status FROM jobs CROSS JOIN submissions s "
                   "ON s.id = submission WHERE end_time > ? ORDER BY end_time",
                   since);
    g_autoptr(GHashTable) arrays = g_hash_table_new(NULL, NULL);
    while (store_next_row(store, query)) {
        struct found_job job = { column_id(query, 0), NULL,
                                 column_message(query, 2, &job_status__descriptor),
                                 STORED_JOB__INIT };
        bool is_of_array = job.status->has_array_task || job.status->array_tasks;
        if (!is_of_array || g_hash_table_add(arrays, GUINT_TO_POINTER(job.submission)))
            job.record = column_message(query, 1, &submission__descriptor);
        job.stored.submission = column_bytes(query, 1);
        job.stored.status = column_bytes(query, 2);
        visit(context, &job);
    }
}

void store_read_usage(struct store *store, GPtrArray *usage)
{
    autoreset sqlite3_stmt *query = database_prepare(&store->reader, "SELECT record FROM usage");
    while (store_next_row(store, query))
        g_ptr_array_add(usage, column_message(query, 0, &consumption__descriptor));
}

void store_each_token_since(struct store *store, int64_t since,
                            void (*visit)(void *context, uint32_t submission, uint32_t uid,
                                          ProtobufCBinaryData token),
                            void *context)
{
    autoreset sqlite3_stmt *query = database_prepare(
        &store->reader, "SELECT id, uid, token, time FROM submissions ORDER BY id DESC");
    while (store_next_row(store, query) && sqlite3_column_int64(query, 3) > since)
        visit(context, column_id(query, 0), column_id(query, 1), column_bytes(query, 2));
}

Submission *store_read_submission(struct store *store, uint32_t id)
{
    autoreset sqlite3_stmt *query =
        query_with(store, "SELECT record FROM submissions WHERE id = ?", id);
    return store_next_row(store, query) ? column_message(query, 0, &submission__descriptor) : NULL;
}

JobStatus *store_read_job(struct store *store, uint32_t id, uint32_t *submission)
{
    autoreset sqlite3_stmt *query =
        query_with(store, "SELECT submission, status FROM jobs WHERE id = ?", id);
    if (!store_next_row(store, query))
        return NULL;
    *submission = column_id(query, 0);
    return column_message(query, 1, &job_status__descriptor);
}

Drain *store_read_drain(struct store *store, const char *node)
{
    autoreset sqlite3_stmt *query =
        database_prepare(&store->reader, "SELECT record FROM drains WHERE node = ?");
    sqlite3_bind_text(query, 1, node, -1, SQLITE_STATIC);
    return store_next_row(store, query) ? column_message(query, 0, &drain__descriptor) : NULL;
}

JobContext *store_read_payload(struct store *store, uint32_t submission,
                               ProtobufCBinaryData *script)
{
    autoreset sqlite3_stmt *query =
        query_with(store,
                   "SELECT s.data, c.data FROM submissions JOIN blobs s ON s.id = script "
                   "JOIN blobs c ON c.id = context WHERE submissions.id = ?",
                   submission);
    if (!store_next_row(store, query))
        return NULL;
    ProtobufCBinaryData bytes = column_bytes(query, 0);
    *script = (ProtobufCBinaryData){ bytes.len, g_memdup2(bytes.data, bytes.len) };
    return column_message(query, 1, &job_context__descriptor);
}

void store_read_steps(struct store *store, uint32_t job, int64_t since, GPtrArray *steps)
{
    autoreset sqlite3_stmt *query = query_with(
        store, "SELECT record FROM steps WHERE job = ? AND start_time >= ? ORDER BY id", job);
    sqlite3_bind_int64(query, 2, since);
    while (store_next_row(store, query))
        g_ptr_array_add(steps, column_message(query, 0, &step_record__descriptor));
}

void store_jobs_named(struct store *store, uint32_t id, GArray *ids)
{
    autoreset sqlite3_stmt *query = query_with(store, "SELECT id " JOBS_NAMED, id);
    while (store_next_row(store, query)) {
        uint32_t job = column_id(query, 0);
        g_array_append_val(ids, job);
    }
}

void store_read_ended(struct store *store, uint32_t id, bool all, GPtrArray *statuses)
{
    autoreset sqlite3_stmt *query =
        query_with(store,
                   all ? "SELECT status " JOBS_NAMED " AND exit_code NOT NULL"
                       : "SELECT status " JOBS_NAMED " AND exit_code NOT NULL "
                         "ORDER BY exit_code DESC, id DESC LIMIT 1",
                   id);
    while (store_next_row(store, query))
        g_ptr_array_add(statuses, column_message(query, 0, &job_status__descriptor));
}

int store_exit_code(struct store *store, uint32_t id)
{
    autoreset sqlite3_stmt *query =
        query_with(store, "SELECT ifnull(max(exit_code), -1) " JOBS_NAMED, id);
    return store_next_row(store, query) ? sqlite3_column_int(query, 0) : -1;
}
