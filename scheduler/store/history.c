/* Finds the jobs of a window of time. One that ended after the window may have been submitted at
 * any time before, so no index on one instant bounds the search. The index therefore sorts each
 * user's jobs into classes by how long they stayed: in a class, only those that ended less than its
 * longest stay after the window can have been in it. */
#include "scheduler/store/database.h"

enum {
    FIRST_SPAN_BITS = 22, /* Of milliseconds: about an hour. Each class reaches 4 times as far. */
    LAST_SPAN = 20,
    WORK_PER_CALL = 4096, /* In rows. */
    WORK_OF_A_SEEK = 16,
};

/* Every stay in the class is shorter. */
static int64_t reach_ms(int64_t span)
{
    return span < LAST_SPAN ? INT64_C(1) << (FIRST_SPAN_BITS + 2 * span) : INT64_MAX;
}

int history_span(int64_t ms)
{
    int span = 0;
    while (span < LAST_SPAN && ms >= reach_ms(span))
        span++;
    return span;
}

/* Moves the position past the rows that can be skipped from there on. Returns whether any can. */
static bool skip_ahead(struct history_search *search)
{
    struct history_key *at = &search->position;
    if (at->end_time < search->since)
        at->end_time = search->since - 1;
    else if (at->end_time > search->until && at->end_time - search->until >= reach_ms(at->span))
        at->end_time = INT64_MAX;
    else
        return false;
    at->id = INT64_MAX;
    return true;
}

/* Reads on from the position, until it skips or the work is used up. Returns false at the end. */
static bool read_run(struct store *store, struct history_search *search, GArray *ids, int *work)
{
    struct history_key *at = &search->position;
    autoreset sqlite3_stmt *query = database_prepare(
        &store->reader,
        "SELECT uid, span, end_time, serial, submit_time FROM jobs INDEXED BY history "
        "WHERE span IS NOT NULL AND (uid, span, end_time, serial) > (?, ?, ?, ?) "
        "ORDER BY uid, span, end_time, serial");
    sqlite3_bind_int64(query, 1, at->uid);
    sqlite3_bind_int64(query, 2, at->span);
    sqlite3_bind_int64(query, 3, at->end_time);
    sqlite3_bind_int64(query, 4, at->id);
    while (store_next_row(store, query)) {
        *at =
            (struct history_key){ sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                                  sqlite3_column_int64(query, 2), sqlite3_column_int64(query, 3) };
        if (at->uid > search->last_uid)
            break;
        if (skip_ahead(search))
            return true;
        uint32_t id = (uint32_t)at->id;
        if (sqlite3_column_int64(query, 4) < search->until)
            g_array_append_val(ids, id);
        if (--*work <= 0)
            return true;
    }
    return false;
}

bool store_search_history(struct store *store, struct history_search *search, GArray *ids)
{
    search->position.uid = MAX(search->position.uid, search->first_uid);
    for (int work = WORK_PER_CALL; work > 0; work -= WORK_OF_A_SEEK)
        if (!read_run(store, search, ids, &work))
            return false;
    return true;
}
