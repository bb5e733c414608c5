/* One SQLite connection with its prepared statements. Only files of the store include this. */
#pragma once

#include <sqlite3.h>

#include "common/memory.h"
#include "scheduler/store/store.h"

struct database {
    sqlite3 *handle;
    GHashTable *statements; /* By the address of their text. */
};

struct store {
    struct database reader, writer;
};

/* For a statement from database_prepare(): it is reset when the variable goes out of scope. */
#define autoreset cleanup_with(cleanup_statement)

/* The text is a string literal. It is compiled on first use. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql);

int database_error(const struct database *database, struct error *err);

/* The class of a job's time from submission to end, by which history.c searches. */
int history_span(int64_t ms);

/* Of a query on the reader. Ends the process if it fails. */
bool store_next_row(struct store *store, sqlite3_stmt *query);

static inline void cleanup_statement(sqlite3_stmt **statement)
{
    sqlite3_reset(*statement);
    sqlite3_clear_bindings(*statement);
}
