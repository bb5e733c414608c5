#include "scheduler/store/database.h"

#include "common/log.h"

/* Entry N takes a file from version N to version N + 1. One that has been released never changes.
 * The records are messages of common/wire/; the columns beside them are for searching. */
static const char *const migrations[] = {
    "CREATE TABLE blobs ("
    "  id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, uses INTEGER NOT NULL,"
    "  data BLOB NOT NULL) STRICT;"
    "CREATE TABLE submissions ("
    "  id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, time INTEGER NOT NULL, token BLOB NOT NULL,"
    "  script INTEGER, context INTEGER, record BLOB NOT NULL) STRICT;"
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY, submission INTEGER NOT NULL,"
    "  end_time INTEGER NOT NULL," /* INT64_MAX until it ends. */
    "  exit_code INTEGER, status BLOB NOT NULL,"
    "  uid INTEGER, submit_time INTEGER, span INTEGER," /* NULL until it ends. */
    /* The id again: many jobs may end at once, and SQLite seeks by no rowid in a row value. */
    "  serial INTEGER NOT NULL) STRICT;"
    "CREATE INDEX history ON jobs (uid, span, end_time, serial, submit_time)"
    "  WHERE span IS NOT NULL;"
    "CREATE INDEX jobs_by_end ON jobs (end_time);"
    "CREATE INDEX array_tasks ON jobs (submission) WHERE submission != id;"
    "CREATE TABLE steps ("
    "  job INTEGER, attempt INTEGER, id INTEGER, start_time INTEGER NOT NULL, record BLOB NOT NULL,"
    "  PRIMARY KEY (job, attempt, id)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE drains (node TEXT PRIMARY KEY, record BLOB NOT NULL) STRICT, WITHOUT ROWID;"
    "CREATE TABLE usage ("
    "  account TEXT, user TEXT, record BLOB NOT NULL, PRIMARY KEY (account, user))"
    "  STRICT, WITHOUT ROWID;",
};

int database_error(const struct database *database, struct error *err)
{
    return error_set(err, EIO, "database %s: %s", sqlite3_db_filename(database->handle, NULL) ?: "",
                     sqlite3_errmsg(database->handle));
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (statement)
        return statement;
    if (sqlite3_prepare_v3(database->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           NULL)) {
        struct error err;
        database_error(database, &err);
        log_fatal(&err);
    }
    g_hash_table_insert(database->statements, (void *)sql, statement);
    return statement;
}

static int run_script(struct database *database, const char *sql, struct error *err)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) ? database_error(database, err)
                                                                 : 0;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static int database_open(struct database *database, const char *path, int flags, struct error *err)
{
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL))
        return error_set(err, EIO, "cannot open %s: %s", path, sqlite3_errmsg(database->handle));
    sqlite3_busy_timeout(database->handle, 60 * 1000); /* An admin may have it open too. */
    return 0;
}

static int read_version(struct database *database)
{
    autoreset sqlite3_stmt *query = database_prepare(database, "PRAGMA user_version");
    return sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : 0;
}

static int migrate(struct database *database, const char *path, struct error *err)
{
    int latest = ARRAY_LENGTH(migrations);
    int version = read_version(database);
    if (version > latest || version < 0)
        return error_set(err, ENOTSUP,
                         "%s has format %d, and this Sublet reads up to %d; upgrade it", path,
                         version, latest);
    for (; version < latest; version++) {
        autofree char *sql = xasprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT",
                                       migrations[version], version + 1);
        if (run_script(database, sql, err) < 0)
            return -err->code;
    }
    return 0;
}

/* Syncing a log that grows also commits the file system's journal, which doubles the time. So it is
 * brought at once to the length at which SQLite starts over, by writing pages and not keeping them.
 */
static int grow_log(struct database *database, struct error *err)
{
    return run_script(
        database,
        "PRAGMA cache_spill = 1; BEGIN; CREATE TABLE filler AS SELECT zeroblob(4500000);"
        "ROLLBACK; PRAGMA cache_spill = 2000",
        err);
}

int store_open(const char *path, struct store **out, struct error *err)
{
    struct store *store = xcalloc(1, sizeof *store);
    if (database_open(&store->writer, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) < 0 ||
        run_script(&store->writer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", err) <
            0 ||
        migrate(&store->writer, path, err) < 0 || grow_log(&store->writer, err) < 0 ||
        database_open(&store->reader, path, SQLITE_OPEN_READONLY, err) < 0) {
        store_close(store);
        return -err->code;
    }
    *out = store;
    return 0;
}

static void database_close(struct database *database)
{
    if (database->statements)
        g_hash_table_unref(database->statements);
    sqlite3_close(database->handle);
}

void store_close(struct store *store)
{
    database_close(&store->reader);
    database_close(&store->writer);
    free(store);
}
