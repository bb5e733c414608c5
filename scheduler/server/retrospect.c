#include "scheduler/server/retrospect.h"

#include "common/memory.h"

enum {
    LIVE_JOBS_PER_SLICE = 2048,
    WORD_BITS = 64
};

/* The core is read first. A job that leaves it meanwhile has ended, and is found in the store. */
struct retrospect {
    const struct server *server;
    const ListJobs *query;
    user_test *wants_user;
    uint32_t stored; /* The last id in the store at the start. Later ones are left to the core. */
    uint64_t *marks; /* A bit for each id up to that. */
    uint32_t lowest, highest; /* That are marked. */

    uint32_t last_live;
    bool has_read_core;
    size_t searches_done; /* Of one for each uid, or one in all. */
    struct history_search search;
};

static void start_search(struct retrospect *retrospect)
{
    const ListJobs *query = retrospect->query;
    bool has_uid = retrospect->searches_done < query->n_uids;
    uint32_t uid = has_uid ? query->uids[retrospect->searches_done] : 0;
    retrospect->search = (struct history_search){
        .first_uid = uid,
        .last_uid = has_uid ? uid : UINT32_MAX,
        .since = query->since,
        .until = query->until > 0 ? query->until : INT64_MAX,
    };
}

struct retrospect *retrospect_new(const struct server *server, const ListJobs *query,
                                  user_test *wants_user)
{
    struct retrospect *retrospect = xcalloc(1, sizeof *retrospect);
    uint32_t stored = store_last_id(server->store);
    *retrospect = (struct retrospect){
        .server = server,
        .query = query,
        .wants_user = wants_user,
        .stored = stored,
        .marks = xcalloc(stored / WORD_BITS + 1, sizeof(uint64_t)),
        .lowest = UINT32_MAX,
    };
    start_search(retrospect);
    return retrospect;
}

void retrospect_free(struct retrospect *retrospect)
{
    free(retrospect->marks);
    free(retrospect);
}

static void mark(struct retrospect *retrospect, uint32_t id)
{
    if (id > retrospect->stored)
        return;
    retrospect->marks[id / WORD_BITS] |= UINT64_C(1) << id % WORD_BITS;
    retrospect->lowest = MIN(retrospect->lowest, id);
    retrospect->highest = MAX(retrospect->highest, id);
}

static void read_core(struct retrospect *retrospect)
{
    struct job_entry entries[LIVE_JOBS_PER_SLICE];
    size_t count = core_next_jobs(retrospect->server->core, retrospect->last_live, entries,
                                  LIVE_JOBS_PER_SLICE);
    for (size_t i = 0; i < count; i++) {
        retrospect->last_live = entries[i].id;
        if (retrospect->wants_user(retrospect->query, entries[i].uid))
            mark(retrospect, entries[i].id);
    }
    retrospect->has_read_core = count < LIVE_JOBS_PER_SLICE;
}

static void read_store(struct retrospect *retrospect)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    if (!store_search_history(retrospect->server->store, &retrospect->search, ids)) {
        retrospect->searches_done++;
        start_search(retrospect);
    }
    for (unsigned i = 0; i < ids->len; i++)
        mark(retrospect, g_array_index(ids, uint32_t, i));
}

bool retrospect_gather(struct retrospect *retrospect)
{
    size_t searches = retrospect->query->n_uids ?: 1;
    if (!retrospect->has_read_core)
        read_core(retrospect);
    if (retrospect->has_read_core && retrospect->searches_done < searches)
        read_store(retrospect);
    return retrospect->searches_done == searches;
}

uint32_t retrospect_next(const struct retrospect *retrospect, uint32_t after)
{
    uint64_t id = MAX((uint64_t)after + 1, retrospect->lowest);
    for (; id <= retrospect->highest; id += WORD_BITS - id % WORD_BITS) {
        uint64_t rest = retrospect->marks[id / WORD_BITS] >> id % WORD_BITS;
        if (rest)
            return (uint32_t)id + (uint32_t)__builtin_ctzll(rest);
    }
    return core_next_job(retrospect->server->core, MAX(after, retrospect->stored));
}
