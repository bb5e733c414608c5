#include "cli/connection.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/cluster_dir.h"
#include "common/message.h"
#include "fixtures.h"

static char folder[] = "/tmp/sublet-connection-XXXXXX";
static int folder_fd;
static Request request = REQUEST__INIT;
static struct error err;

/* Answers one request with a page for each of the jobs 1 to `pages`, out of `of`. */
static void serve_listing(int listener, uint32_t pages, uint32_t of)
{
    autoclose int fd = accept(listener, NULL, NULL);
    message_free(message_receive(fd, &request__descriptor));
    for (uint32_t id = 1; id <= pages; id++) {
        struct sample_job job;
        sample_job_init(&job, id);
        Reply reply = REPLY__INIT;
        reply.jobs = (JobInfo *[]){ &job.info };
        reply.n_jobs = 1;
        MESSAGE_SET(&reply, more, id < of);
        message_send(fd, &reply);
    }
}

static void note_ids(void *context, const Reply *page, bool is_first)
{
    char *ids = context;
    sprintf(is_first ? ids : ids + strlen(ids), "%u", page->jobs[0]->status->id);
}

static void a_listing_that_breaks_off_starts_again(void **state)
{
    int listener = socket_listen_at(folder_fd, SCHEDULER_SOCKET);
    pid_t scheduler = fork();
    if (scheduler == 0) {
        alarm(10);
        serve_listing(listener, 2, 3);
        close(listener);
        serve_listing(socket_listen_at(folder_fd, SCHEDULER_SOCKET), 3, 3);
        _exit(0);
    }
    close(listener);

    struct arena *arena = arena_new();
    char ids[8] = "";
    assert_int_equal(
        scheduler_list(&request, &(struct page_reader){ note_ids, ids, arena, false }, &err), 0);
    assert_string_equal(ids, "123");
    arena_free(arena);
    assert_int_equal(waitpid(scheduler, NULL, 0), scheduler);
}

static void a_single_try_does_not_wait_for_a_dead_scheduler(void **state)
{
    close(socket_listen_at(folder_fd, SCHEDULER_SOCKET));
    Reply *reply = NULL;
    assert_int_equal(scheduler_call_once(folder, &request, &reply, &err), -ECONNREFUSED);
}

static void without_a_socket_there_is_no_wait(void **state)
{
    unlinkat(folder_fd, SCHEDULER_SOCKET, 0);
    Reply *reply = NULL;
    assert_int_equal(scheduler_call(&request, &reply, &err), -ENOENT);
    assert_contains(err.message, "sublet up");
    assert_null(strstr(err.message, "gave up"));
}

static int make_folder(void **state)
{
    folder_fd = mkdtemp(folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    return folder_fd < 0 ? -1 : setenv(CLUSTER_VARIABLE, folder, 1);
}

static int remove_folder(void **state)
{
    unlinkat(folder_fd, SCHEDULER_SOCKET, 0);
    return rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listing_that_breaks_off_starts_again),
        cmocka_unit_test(a_single_try_does_not_wait_for_a_dead_scheduler),
        cmocka_unit_test(without_a_socket_there_is_no_wait),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
