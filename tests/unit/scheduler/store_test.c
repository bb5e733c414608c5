#include "scheduler/store/store.h"

#include <glib/gstdio.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include "../common/checks.h"
#include "common/message.h"

#define BYTES(text) ((ProtobufCBinaryData){ strlen(text), (uint8_t *)(text) })

struct fixture {
    char *folder, *path;
    struct store *store;
    struct batch *batch;
};

static sqlite3 *last_opened; /* After store_open(), the connection that the store reads from. */

static int note_connection(sqlite3 *handle, char **message, const sqlite3_api_routines *routines)
{
    last_opened = handle;
    return SQLITE_OK;
}

static void reopen(struct fixture *f)
{
    struct error err;
    if (f->store)
        store_close(f->store);
    assert_int_equal(store_open(f->path, &f->store, &err), 0);
}

static int set_up(void **state)
{
    struct fixture *f = *state = xcalloc(1, sizeof *f);
    f->folder = g_dir_make_tmp("sublet-store-XXXXXX", NULL);
    f->path = xasprintf("%s/sublet.db", f->folder);
    f->batch = batch_new();
    sqlite3_auto_extension((void (*)(void))note_connection);
    reopen(f);
    return 0;
}

static int tear_down(void **state)
{
    autofree struct fixture *f = *state;
    if (f->store)
        store_close(f->store);
    batch_free(f->batch);
    int result = g_remove(f->path) || g_rmdir(f->folder);
    free(f->path);
    g_free(f->folder);
    return result;
}

static int try_commit(struct fixture *f, struct error *err)
{
    int result = store_commit(f->store, f->batch, err);
    batch_free(f->batch);
    f->batch = batch_new();
    return result;
}

static void commit(struct fixture *f)
{
    struct error err;
    if (try_commit(f, &err) < 0)
        fail_msg("%s", err.message);
}

/* Runs a statement on a connection of its own. Returns the first value of its result, if any. */
static int64_t ask(const struct fixture *f, const char *sql)
{
    sqlite3 *handle = NULL;
    sqlite3_stmt *query = NULL;
    assert_int_equal(sqlite3_open(f->path, &handle), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(handle, sql, -1, &query, NULL), SQLITE_OK);
    int64_t value = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : -1;
    sqlite3_finalize(query);
    sqlite3_close(handle);
    return value;
}

/* It is made at the time `id`, by the user 1000 + id. */
static void add_submission(struct fixture *f, uint32_t id, const char *script)
{
    JobRequest request = JOB_REQUEST__INIT;
    request.name = request.submit_host = request.submit_dir = request.work_dir = "/home";
    Submission record = SUBMISSION__INIT;
    record.id = id;
    record.uid = 1000 + id;
    record.time = id;
    record.request = &request;
    record.user = record.group = "ada";
    JobContext context = JOB_CONTEXT__INIT;
    context.umask = 027;
    batch_add_submission(f->batch, &record, BYTES("token"), BYTES(script), &context);
}

/* An end of 0 leaves it running. Submission 2 is an array. */
static void put_job(struct fixture *f, uint32_t submission, uint32_t id, int64_t end, int exit_code)
{
    JobStatus status = JOB_STATUS__INIT;
    status.id = id;
    status.state = !end ? JOB_STATE__RUNNING : exit_code ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
    if (submission == 2)
        MESSAGE_SET(&status, array_task, id);
    MESSAGE_SET(&status, end_time, end);
    MESSAGE_SET(&status, wait_status, W_EXITCODE(exit_code, 0));
    batch_put_job(f->batch, &(Submission){ .id = submission }, &status);
}

static void assert_script(const struct fixture *f, uint32_t submission, const char *expected)
{
    ProtobufCBinaryData script = { 0 };
    automessage JobContext *context = store_read_payload(f->store, submission, &script);
    assert_non_null(context);
    assert_int_equal(context->umask, 027);
    assert_int_equal(script.len, strlen(expected));
    assert_memory_equal(script.data, expected, script.len);
    free(script.data);
}

static void what_is_committed_is_there_after_a_restart(void **state)
{
    struct fixture *f = *state;
    assert_true(batch_is_empty(f->batch));
    add_submission(f, 7, "#!/bin/sh");
    put_job(f, 7, UINT32_MAX, 0, 0);
    put_job(f, 7, UINT32_MAX, 50, 3);
    assert_false(batch_is_empty(f->batch));
    assert_int_equal(store_last_id(f->store), 0);
    commit(f);
    reopen(f);

    uint32_t submission = 0;
    automessage JobStatus *status = store_read_job(f->store, UINT32_MAX, &submission);
    automessage Submission *record = store_read_submission(f->store, submission);
    assert_int_equal(store_last_id(f->store), UINT32_MAX);
    assert_int_equal(status->end_time, 50);
    assert_int_equal(record->uid, 1007);
    assert_script(f, 7, "#!/bin/sh");
    assert_null(store_read_job(f->store, 8, &submission));
    assert_null(store_read_submission(f->store, 8));
}

static void a_batch_that_fails_leaves_nothing_behind(void **state)
{
    struct fixture *f = *state;
    put_job(f, 1, 1, 0, 0);
    add_submission(f, 1, "first");
    add_submission(f, 1, "with the same id");
    struct error err;
    assert_int_equal(try_commit(f, &err), -EIO);
    assert_contains(err.message, "UNIQUE");
    assert_int_equal(store_last_id(f->store), 0);
    assert_int_equal(ask(f, "SELECT count(*) FROM blobs"), 0);
    add_submission(f, 1, "first");
    commit(f);
    assert_script(f, 1, "first");
}

static void payloads_are_stored_once_and_go_with_their_last_user(void **state)
{
    struct fixture *f = *state;
    add_submission(f, 1, "same");
    add_submission(f, 2, "same");
    add_submission(f, 3, "other");
    commit(f);
    assert_int_equal(ask(f, "SELECT count(*) FROM blobs"), 3);

    batch_release_payload(f->batch, 1);
    batch_release_payload(f->batch, 1);
    batch_release_payload(f->batch, 3);
    add_submission(f, 4, "new");
    commit(f);
    ProtobufCBinaryData script;
    assert_null(store_read_payload(f->store, 1, &script));
    assert_null(store_read_payload(f->store, 3, &script));
    assert_script(f, 2, "same");

    batch_release_payload(f->batch, 2);
    batch_release_payload(f->batch, 4);
    commit(f);
    assert_int_equal(ask(f, "SELECT count(*) FROM blobs"), 0);
}

static void note_job(void *text, const struct found_job *job)
{
    g_string_append_printf(text, "%u%s:%u ", job->submission, job->record ? "!" : "",
                           job->status->id);
    message_free(job->record);
    message_free(job->status);
}

static void recent_jobs_come_in_the_order_of_their_ends(void **state)
{
    struct fixture *f = *state;
    for (uint32_t id = 1; id <= 4; id *= 2)
        add_submission(f, id, "true");
    put_job(f, 1, 1, 10, 0);
    put_job(f, 2, 2, 0, 0);
    put_job(f, 2, 3, 30, 0);
    put_job(f, 4, 4, 20, 0);
    commit(f);
    g_autoptr(GString) seen = g_string_new("");
    store_each_job_since(f->store, 10, note_job, seen);
    assert_string_equal(seen->str, "4!:4 2!:3 2:2 ");
}

enum {
    HISTORY_JOBS = 20000
};

struct stay {
    uint32_t uid;
    int64_t submitted, ended; /* The latter is 0 for a job that has not. */
};

static void put_stay(struct fixture *f, uint32_t id, struct stay stay)
{
    Submission record = { .id = id, .uid = stay.uid, .time = stay.submitted };
    JobStatus status = JOB_STATUS__INIT;
    status.id = id;
    status.state = stay.ended ? JOB_STATE__COMPLETED : JOB_STATE__PENDING;
    MESSAGE_SET(&status, end_time, stay.ended);
    batch_put_job(f->batch, &record, &status);
}

static void assert_search(struct fixture *f, const struct stay *stays, struct history_search search)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    while (store_search_history(f->store, &search, ids))
        continue;
    autofree int *times_found = xcalloc(HISTORY_JOBS + 1, sizeof *times_found);
    for (unsigned i = 0; i < ids->len; i++)
        times_found[g_array_index(ids, uint32_t, i)]++;
    for (uint32_t id = 1; id <= HISTORY_JOBS; id++) {
        struct stay stay = stays[id];
        assert_int_equal(times_found[id], stay.uid >= search.first_uid &&
                                              stay.uid <= search.last_uid && stay.ended &&
                                              stay.ended >= search.since &&
                                              stay.submitted < search.until);
    }
}

/* Times lie on a coarse grid, so that many are equal to each other and to the bounds. */
static void a_search_finds_just_the_jobs_of_its_users_and_its_window(void **state)
{
    struct fixture *f = *state;
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    const int64_t tick = 1 << 21;
    autofree struct stay *stays = xcalloc(HISTORY_JOBS + 1, sizeof *stays);
    for (uint32_t id = 1; id <= HISTORY_JOBS; id++) {
        int64_t submitted = g_rand_int_range(dice, 2, 1000) * tick;
        int64_t length = g_rand_int_range(dice, -1, 1 << g_rand_int_range(dice, 0, 11)) * tick;
        stays[id] = (struct stay){ id % 3, submitted, submitted + length };
        put_stay(f, id, stays[id]);
    }
    commit(f);
    for (uint32_t requeued = 1; requeued <= HISTORY_JOBS; requeued += 50) {
        stays[requeued].ended = 0;
        put_stay(f, requeued, stays[requeued]);
    }
    commit(f);
    assert_search(f, stays, (struct history_search){ .last_uid = UINT32_MAX, .until = INT64_MAX });
    for (uint32_t i = 0; i < 60; i++) {
        int64_t since = g_rand_int_range(dice, 0, 1200) * tick;
        int64_t until = since + g_rand_int_range(dice, 0, 40) * tick + i % 2;
        assert_search(f, stays,
                      (struct history_search){ .first_uid = i % 3,
                                               .last_uid = i % 3 + i % 5 / 4,
                                               .since = since,
                                               .until = until });
    }
}

static void note_token(void *text, uint32_t submission, uint32_t uid, ProtobufCBinaryData token)
{
    g_string_append_printf(text, "%u:%u:%.*s ", submission, uid, (int)token.len, token.data);
}

static void recent_tokens_come_latest_first(void **state)
{
    struct fixture *f = *state;
    for (uint32_t id = 1; id <= 3; id++)
        add_submission(f, id, "script");
    commit(f);
    g_autoptr(GString) seen = g_string_new("");
    store_each_token_since(f->store, 1, note_token, seen);
    assert_string_equal(seen->str, "3:1003:token 2:1002:token ");
}

static void an_array_is_looked_up_without_a_scan(void **state)
{
    struct fixture *f = *state;
    for (uint32_t id = 1; id <= 4000; id++)
        put_job(f, id - (id - 1) % 4, id, id % 4 ? 1 : 0, (int)(id % 4));
    commit(f);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    store_jobs_named(f->store, 2001, ids);
    assert_int_equal(ids->len, 4);
    store_jobs_named(f->store, 2002, g_array_set_size(ids, 0));
    assert_int_equal(ids->len, 1);
    assert_int_equal(store_exit_code(f->store, 2001), 3);
    assert_int_equal(store_exit_code(f->store, 2004), -1);
    assert_int_equal(store_exit_code(f->store, 9999), -1);

    int steps = 0;
    for (sqlite3_stmt *query = NULL; (query = sqlite3_next_stmt(last_opened, query)) != NULL;)
        steps += sqlite3_stmt_status(query, SQLITE_STMTSTATUS_VM_STEP, false);
    assert_in_range(steps, 1, 1000);
}

static void put_step(struct fixture *f, uint32_t job, uint32_t attempt, uint32_t id, int64_t start)
{
    Usage usage = USAGE__INIT;
    StepRecord step = STEP_RECORD__INIT;
    step.id = id;
    step.name = step.nodes = "n1";
    step.start_time = start;
    step.usage = &usage;
    AttemptId attempt_id = ATTEMPT_ID__INIT;
    attempt_id.job = job;
    attempt_id.attempt = attempt;
    AttemptEnd end = ATTEMPT_END__INIT;
    end.id = &attempt_id;
    end.steps = (StepRecord *[]){ &step };
    end.n_steps = 1;
    batch_put_steps(f->batch, &end);
}

static char *steps_since(const struct fixture *f, uint32_t job, int64_t since)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(message_free);
    store_read_steps(f->store, job, since, steps);
    GString *text = g_string_new("");
    for (unsigned i = 0; i < steps->len; i++)
        g_string_append_printf(text, "%u ", ((StepRecord *)steps->pdata[i])->id);
    return g_string_free(text, false);
}

static void steps_are_kept_once_however_often_they_are_reported(void **state)
{
    struct fixture *f = *state;
    put_step(f, 1, 2, 2, 30);
    put_step(f, 1, 1, 1, 20);
    put_step(f, 1, 1, 0, 10);
    put_step(f, 2, 1, 7, 10);
    commit(f);
    put_step(f, 1, 1, 0, 10);
    commit(f);
    reopen(f);
    assert_new_string(steps_since(f, 1, 0), "0 1 2 ");
    assert_new_string(steps_since(f, 1, 20), "1 2 ");
    assert_new_string(steps_since(f, 3, 0), "");
}

static void a_drain_lasts_until_it_is_taken_back(void **state)
{
    struct fixture *f = *state;
    Drain drain = DRAIN__INIT;
    drain.reason = "disk";
    batch_put_drain(f->batch, "n1", &drain);
    batch_put_drain(f->batch, "n2", &drain);
    drain.reason = "fan";
    batch_put_drain(f->batch, "n1", &drain);
    batch_put_drain(f->batch, "n2", NULL);
    batch_put_drain(f->batch, "n3", NULL);
    commit(f);
    reopen(f);

    automessage Drain *stored = store_read_drain(f->store, "n1");
    assert_string_equal(stored->reason, "fan");
    assert_null(store_read_drain(f->store, "n2"));
}

static void a_later_format_is_refused_and_left_alone(void **state)
{
    struct fixture *f = *state;
    store_close(take_pointer(&f->store));
    ask(f, "PRAGMA user_version = 999");
    struct error err;
    assert_int_equal(store_open(f->path, &f->store, &err), -ENOTSUP);
    assert_contains(err.message, "has format 999");
    assert_int_equal(ask(f, "PRAGMA user_version"), 999);
}

static void a_file_that_is_no_database_is_refused(void **state)
{
    struct fixture *f = *state;
    store_close(take_pointer(&f->store));
    assert_true(g_file_set_contents(f->path, "some notes of the admin's", -1, NULL));
    struct error err;
    assert_int_equal(store_open(f->path, &f->store, &err), -EIO);
    assert_contains(err.message, "sublet.db: file is not a database");
}

static void put_usage(struct fixture *f, char *account, char *user, double cpu_seconds)
{
    Consumption usage = CONSUMPTION__INIT;
    usage.account = account;
    usage.user = user;
    usage.cpu_seconds = cpu_seconds;
    batch_put_usage(f->batch, &usage);
}

static void the_last_usage_of_each_user_and_account_is_kept(void **state)
{
    struct fixture *f = *state;
    put_usage(f, "arts", "ada", 1000);
    put_usage(f, "arts", "bob", 20);
    commit(f);
    put_usage(f, "arts", "ada", 2000);
    put_usage(f, "arts", "ada", 100);
    put_usage(f, "science", "ada", 3);
    commit(f);
    reopen(f);
    g_autoptr(GPtrArray) usage = g_ptr_array_new_with_free_func(message_free);
    store_read_usage(f->store, usage);
    double sum = 0;
    for (unsigned i = 0; i < usage->len; i++)
        sum += ((Consumption *)usage->pdata[i])->cpu_seconds;
    assert_float_equal(sum, 123, 0);
}

static void assert_ended(const struct fixture *f, uint32_t id, bool all, unsigned count,
                         uint32_t sum_of_ids)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new_with_free_func(message_free);
    store_read_ended(f->store, id, all, ended);
    assert_int_equal(ended->len, count);
    for (unsigned i = 0; i < ended->len; i++)
        sum_of_ids -= ((JobStatus *)ended->pdata[i])->id;
    assert_int_equal(sum_of_ids, 0);
}

static void ended_jobs_come_all_or_only_the_worst(void **state)
{
    struct fixture *f = *state;
    add_submission(f, 1, "");
    put_job(f, 1, 1, 0, 0);
    put_job(f, 1, 2, 10, 0);
    put_job(f, 1, 4, 20, 3);
    put_job(f, 1, 8, 30, 0);
    put_job(f, 1, 16, 0, 0);
    commit(f);
    assert_ended(f, 1, true, 3, 2 + 4 + 8);
    assert_ended(f, 1, false, 1, 4);
    assert_ended(f, 8, false, 1, 8);
    assert_ended(f, 16, true, 0, 0);
    assert_ended(f, 99, false, 0, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_is_committed_is_there_after_a_restart),
        TEST(a_batch_that_fails_leaves_nothing_behind),
        TEST(payloads_are_stored_once_and_go_with_their_last_user),
        TEST(recent_jobs_come_in_the_order_of_their_ends),
        TEST(a_search_finds_just_the_jobs_of_its_users_and_its_window),
        TEST(recent_tokens_come_latest_first),
        TEST(an_array_is_looked_up_without_a_scan),
        TEST(steps_are_kept_once_however_often_they_are_reported),
        TEST(a_drain_lasts_until_it_is_taken_back),
        TEST(a_later_format_is_refused_and_left_alone),
        TEST(a_file_that_is_no_database_is_refused),
        TEST(the_last_usage_of_each_user_and_account_is_kept),
        TEST(ended_jobs_come_all_or_only_the_worst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
