/* Listings of jobs, sent a page on each turn of the loop, so that a long one holds up nothing. */
#include "common/clock.h"
#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/server/clients.h"
#include "scheduler/server/retrospect.h"

enum {
    JOBS_PER_PAGE = 256,
    ROUNDS_PER_PAGE = 8, /* Of as many, while most are not wanted. */
    BYTES_PER_PAGE = 1 << 20,
    MAX_OBSTACLES = 4, /* Each may take a millisecond. */
};

struct listing {
    struct client *client;
    const ListJobs *query;
    GArray *named;     /* The ids that the query names, ascending. NULL if it names none. */
    unsigned position; /* In `named`. */
    uint32_t last;     /* The last id looked at. */
    struct retrospect *retrospect; /* For a history that names no ids. */
    GHashTable *forecasts;         /* May be NULL. */
    unsigned obstacles;            /* How many it has had. */
};

struct page {
    ProtobufCBufferSimple packed;
    ProtobufCBinaryData rows[JOBS_PER_PAGE]; /* Only their lengths, until it is full. */
    size_t count;
    GPtrArray *messages; /* To free. */
    GPtrArray *blocks;   /* And plain memory. */
};

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Returns 0 at the end. */
static uint32_t next_id(struct listing *listing)
{
    if (listing->retrospect)
        return retrospect_next(listing->retrospect, listing->last);
    if (!listing->named)
        return core_next_job(listing->client->server->core, listing->last);
    while (listing->position < listing->named->len) {
        uint32_t id = g_array_index(listing->named, uint32_t, listing->position++);
        if (id > listing->last)
            return id;
    }
    return 0;
}

static bool read_from_store(const struct server *server, uint32_t id, struct page *page,
                            JobInfo *out)
{
    struct store *store = server->store;
    uint32_t submission = 0;
    *out = (JobInfo)JOB_INFO__INIT;
    out->status = store_read_job(store, id, &submission);
    out->submission = out->status ? store_read_submission(store, submission) : NULL;
    g_ptr_array_add(page->messages, out->status);
    g_ptr_array_add(page->messages, out->submission);
    if (out->submission)
        core_add_totals(server->core, out);
    return out->submission != NULL;
}

/* Those from before the job last started from the top are left out. */
static void add_steps(struct store *store, struct page *page, JobInfo *job)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    store_read_steps(store, job->status->id, job->status->restarts ? job->status->start_time : 0,
                     steps);
    for (unsigned i = 0; i < steps->len; i++)
        g_ptr_array_add(page->messages, steps->pdata[i]);
    job->steps = (StepRecord **)g_ptr_array_steal(steps, &job->n_steps);
    g_ptr_array_add(page->blocks, job->steps);
}

static void add_factors(const struct core *core, struct page *page, JobInfo *job)
{
    GArray *array = g_array_new(false, false, sizeof(PriorityFactors));
    core_describe_factors(core, job->status->id, array);
    job->n_factors = array->len;
    job->factors = xcalloc(array->len, sizeof(PriorityFactors *));
    for (unsigned i = 0; i < array->len; i++)
        job->factors[i] = &g_array_index(array, PriorityFactors, i);
    g_ptr_array_add(page->blocks, job->factors);
    g_ptr_array_add(page->blocks, g_array_free(array, false));
}

static void add_extras(struct listing *listing, struct page *page, JobInfo *job)
{
    const struct server *server = listing->client->server;
    const ListJobs *query = listing->query;
    void *id = GUINT_TO_POINTER(job->status->id);
    if (query->with_steps && job->status->has_start_time)
        add_steps(server->store, page, job);
    if (job->status->state != JOB_STATE__PENDING)
        return;
    if (query->with_factors)
        add_factors(server->core, page, job);
    if (query->with_obstacles && listing->named && listing->obstacles < MAX_OBSTACLES) {
        job->obstacle = core_find_obstacle(server->core, job->status->id);
        listing->obstacles += job->obstacle != NULL;
        g_ptr_array_add(page->messages, job->obstacle);
    }
    const struct forecast *forecast =
        listing->forecasts ? g_hash_table_lookup(listing->forecasts, id) : NULL;
    if (forecast) {
        MESSAGE_SET(job, expected_start, forecast->start);
        job->expected_nodes = forecast->nodes;
    }
}

static bool wants_user(const ListJobs *query, uint32_t uid)
{
    return query->n_uids == 0 ||
           bsearch(&uid, query->uids, query->n_uids, sizeof(uint32_t), compare_ids);
}

static bool is_wanted(const ListJobs *query, uint32_t uid, bool has_ended)
{
    return (!has_ended || query->scope != LIST_JOBS__SCOPE__ACTIVE) && wants_user(query, uid);
}

static bool is_in_window(const ListJobs *query, const JobInfo *job)
{
    return (!job_state_is_final(job->status->state) || job->status->end_time >= query->since) &&
           (!query->until || job->submission->time < query->until);
}

static bool has_room(const struct page *page)
{
    return page->count < JOBS_PER_PAGE && page->packed.len < BYTES_PER_PAGE;
}

/* The next three return whether there may be more. */

static bool fill_page(struct listing *listing, struct page *page)
{
    const struct server *server = listing->client->server;
    const ListJobs *query = listing->query;
    bool is_history = query->scope == LIST_JOBS__SCOPE__HISTORY;
    for (int looked_at = 0; looked_at < JOBS_PER_PAGE && has_room(page); looked_at++) {
        listing->last = next_id(listing);
        if (!listing->last)
            return false;
        JobInfo job;
        if (!core_describe_job(server->core, listing->last, &job) &&
            !(is_history && read_from_store(server, listing->last, page, &job)))
            continue;
        bool has_ended = job_state_is_final(job.status->state);
        if (!is_wanted(query, job.submission->uid, has_ended) ||
            (is_history && !is_in_window(query, &job)))
            continue;
        add_extras(listing, page, &job);
        page->rows[page->count++].len = job_info__pack_to_buffer(&job, &page->packed.base);
    }
    return true;
}

/* Its pages are empty until the ids have been gathered. */
static bool fill_history_page(struct listing *listing, struct page *page)
{
    struct store *store = listing->client->server->store;
    store_begin_reading(store);
    bool more = (listing->retrospect && !retrospect_gather(listing->retrospect)) ||
                fill_page(listing, page);
    store_end_reading(store);
    return more;
}

/* For the whole queue with no extras, which is what portals and users poll. */
static bool fill_plain_page(struct listing *listing, struct page *page)
{
    const struct core *core = listing->client->server->core;
    struct job_entry entries[JOBS_PER_PAGE];
    for (int round = 0; round < ROUNDS_PER_PAGE && has_room(page); round++) {
        size_t count = core_next_jobs(core, listing->last, entries, JOBS_PER_PAGE);
        for (size_t i = 0; i < count; i++) {
            if (!has_room(page))
                return true;
            listing->last = entries[i].id;
            if (!is_wanted(listing->query, entries[i].uid, entries[i].has_ended))
                continue;
            size_t before = page->packed.len;
            core_pack_job(core, &entries[i], &page->packed.base);
            page->rows[page->count++].len = page->packed.len - before;
        }
        if (count < JOBS_PER_PAGE)
            return false;
    }
    return true;
}

static bool fill_any_page(struct listing *listing, struct page *page)
{
    const ListJobs *query = listing->query;
    if (query->scope == LIST_JOBS__SCOPE__HISTORY)
        return fill_history_page(listing, page);
    bool is_plain =
        !listing->named && !query->with_steps && !query->with_starts && !query->with_factors;
    return is_plain ? fill_plain_page(listing, page) : fill_page(listing, page);
}

/* Returns whether more is to come. */
static bool send_one_page(struct listing *listing)
{
    uint8_t scratch[64 << 10];
    g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(free);
    struct page page = { PROTOBUF_C_BUFFER_SIMPLE_INIT(scratch), .messages = messages,
                         .blocks = blocks };
    JobPage reply = JOB_PAGE__INIT;
    MESSAGE_SET(&reply, more, fill_any_page(listing, &page));
    for (size_t i = 0, offset = 0; i < page.count; offset += page.rows[i++].len)
        page.rows[i].data = page.packed.data + offset;
    reply.jobs = page.rows;
    reply.n_jobs = page.count;
    reply.cluster_name = listing->client->server->site->cluster_name;
    MESSAGE_SET(&reply, now, wall_clock_ms());
    core_rest(listing->client->server->core);
    client_send(listing->client, &reply, reply.more);
    PROTOBUF_C_BUFFER_SIMPLE_CLEAR(&page.packed);
    return reply.more;
}

static void send_page(void *argument)
{
    struct listing *listing = argument;
    struct client *client = listing->client;
    if (!client_has_gone(client) && send_one_page(listing)) {
        client_when_drained(client, send_page, listing);
        return;
    }
    if (listing->named)
        g_array_unref(listing->named);
    g_clear_pointer(&listing->forecasts, g_hash_table_unref);
    g_clear_pointer(&listing->retrospect, retrospect_free);
    free(listing);
    client_unref(client);
}

static GArray *ids_named(const struct server *server, ListJobs *query)
{
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    qsort(query->ids, query->n_ids, sizeof(uint32_t), compare_ids);
    for (size_t i = 0; i < query->n_ids; i++) {
        if (i > 0 && query->ids[i] == query->ids[i - 1])
            continue;
        core_jobs_named(server->core, query->ids[i], ids);
        if (query->scope == LIST_JOBS__SCOPE__HISTORY)
            store_jobs_named(server->store, query->ids[i], ids);
    }
    g_array_sort(ids, compare_ids);
    return ids;
}

void serve_list_jobs(struct client *client)
{
    ListJobs *query = client->request->list_jobs;
    if (query->n_uids)
        qsort(query->uids, query->n_uids, sizeof(uint32_t), compare_ids);
    struct listing *listing = xcalloc(1, sizeof *listing);
    *listing = (struct listing){ .client = client_ref(client), .query = query };
    if (query->n_ids)
        listing->named = ids_named(client->server, query);
    else if (query->scope == LIST_JOBS__SCOPE__HISTORY)
        listing->retrospect = retrospect_new(client->server, query, wants_user);
    if (query->with_starts)
        listing->forecasts = core_forecast(client->server->core, wall_clock_ms(), listing->named);
    send_page(listing);
}
