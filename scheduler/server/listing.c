/* Listings of jobs, sent a page on each turn of the loop, so that a long one holds up nothing. */
#include "common/job_state.h"
#include "common/message.h"
#include "scheduler/server/clients.h"

enum {
    JOBS_PER_PAGE = 256,
    BYTES_PER_PAGE = 1 << 20
};

struct listing {
    struct client *client;
    const ListJobs *query;
    GArray *named;     /* The ids that the query names, ascending. NULL if it names none. */
    unsigned position; /* In `named`. */
    uint32_t last;     /* The last id looked at. */
    uint32_t stored;   /* In a history, every id up to this one exists. */
};

struct page {
    JobInfo jobs[JOBS_PER_PAGE];
    JobInfo *rows[JOBS_PER_PAGE];
    size_t count, bytes;
    GPtrArray *from_store; /* Messages to free. */
};

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Returns 0 at the end. */
static uint32_t next_id(struct listing *listing)
{
    if (!listing->named)
        return listing->last < listing->stored
                   ? listing->last + 1
                   : core_next_job(listing->client->server->core, listing->last);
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
    g_ptr_array_add(page->from_store, out->status);
    g_ptr_array_add(page->from_store, out->submission);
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
        g_ptr_array_add(page->from_store, steps->pdata[i]);
    job->steps = (StepRecord **)g_ptr_array_steal(steps, &job->n_steps);
}

static bool is_wanted(const ListJobs *query, const JobInfo *job)
{
    if (job_state_is_final(job->status->state) &&
        (query->scope == LIST_JOBS__SCOPE__ACTIVE ||
         (query->scope == LIST_JOBS__SCOPE__HISTORY && job->status->end_time < query->since)))
        return false;
    return query->n_uids == 0 || bsearch(&job->submission->uid, query->uids, query->n_uids,
                                         sizeof(uint32_t), compare_ids);
}

/* Returns whether there may be more. */
static bool fill_page(struct listing *listing, struct page *page)
{
    const struct server *server = listing->client->server;
    for (int looked_at = 0; looked_at < JOBS_PER_PAGE && page->bytes < BYTES_PER_PAGE;
         looked_at++) {
        listing->last = next_id(listing);
        if (!listing->last)
            return false;
        JobInfo *job = &page->jobs[page->count];
        bool found = core_describe_job(server->core, listing->last, job) ||
                     (listing->query->scope == LIST_JOBS__SCOPE__HISTORY &&
                      read_from_store(server, listing->last, page, job));
        if (found && is_wanted(listing->query, job)) {
            if (listing->query->with_steps && job->status->has_start_time)
                add_steps(server->store, page, job);
            page->rows[page->count++] = job;
            page->bytes += job_info__get_packed_size(job);
        }
    }
    return true;
}

static void send_page(void *argument)
{
    struct listing *listing = argument;
    struct client *client = listing->client;
    Reply reply = REPLY__INIT;
    if (!client_has_gone(client)) {
        g_autoptr(GPtrArray) from_store = g_ptr_array_new_with_free_func(message_free);
        struct page page = { .from_store = from_store };
        MESSAGE_SET(&reply, more, fill_page(listing, &page));
        reply.jobs = page.rows;
        reply.n_jobs = page.count;
        client_reply(client, &reply);
        for (size_t i = 0; i < page.count; i++)
            free(page.rows[i]->steps);
    }
    if (reply.more) {
        client_when_drained(client, send_page, listing);
        return;
    }
    if (listing->named)
        g_array_unref(listing->named);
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
    if (query->n_ids) {
        listing->named = ids_named(client->server, query);
    } else if (query->scope == LIST_JOBS__SCOPE__HISTORY) {
        uint32_t first = store_first_job_since(client->server->store, MAX(query->since, 1) - 1);
        listing->stored = store_last_id(client->server->store);
        listing->last = first ? first - 1 : listing->stored;
    }
    send_page(listing);
}
