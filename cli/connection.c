#include "cli/connection.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "common/cluster_dir.h"
#include "common/message.h"

enum {
    RESTART_PATIENCE_S = 60,
    SINGLE_TRY_PATIENCE_S = 10,
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 250,
};

const char *cluster_folder(void)
{
    const char *folder = getenv(CLUSTER_VARIABLE);
    return folder && *folder ? folder : DEFAULT_CLUSTER_DIR;
}

static int connect_in(const char *folder, const char *socket_name)
{
    autoclose int dir_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return dir_fd < 0 ? -errno : socket_connect_at(dir_fd, socket_name);
}

int cluster_connect(const char *socket_name)
{
    return connect_in(cluster_folder(), socket_name);
}

static int connect_to(const char *folder, struct error *err)
{
    int fd = connect_in(folder, SCHEDULER_SOCKET);
    if (fd == -ENOENT || fd == -ENOTDIR)
        return error_set(err, ENOENT,
                         "no cluster is running in %s; start one with \"sublet up\", or set %s to "
                         "the folder of one that runs",
                         folder, CLUSTER_VARIABLE);
    if (fd < 0)
        return error_set(err, -fd, "cannot reach the scheduler in %s: %s", folder, strerror(-fd));
    return fd;
}

/* How a request's Replies are taken. All zeros: only one comes, and it is returned. */
struct reception {
    const struct page_reader *reader;
    int *rest; /* Gets the connection, on which more may follow the first. */
};

/* Returns the last, which lies in the reader's arena. */
static Reply *receive_pages(int fd, const struct page_reader *reader)
{
    for (bool is_first = true;; is_first = false) {
        Reply *page = message_receive_with(arena_allocator(reader->arena), fd, &reply__descriptor);
        if (!page || page->error)
            return page;
        reader->read(reader->context, page, is_first);
        if (!page->more)
            return page;
        if (!reader->keeps_pages)
            arena_empty(reader->arena);
    }
}

/* A patience of 0 has no limit. */
static int exchange(const char *folder, const Request *request, int patience_s,
                    struct reception how, Reply **out, struct error *err)
{
    autoclose int fd = connect_to(folder, err);
    if (fd < 0)
        return fd;
    struct timeval timeout = { .tv_sec = patience_s };
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);

    Reply *reply = NULL;
    int result = message_send(fd, request);
    if (result == 0) {
        reply =
            how.reader ? receive_pages(fd, how.reader) : message_receive(fd, &reply__descriptor);
        result = reply ? 0 : -errno;
    }
    if (result == -EAGAIN)
        return error_set(err, ETIMEDOUT, "the scheduler in %s has not answered for %d seconds",
                         folder, patience_s);
    if (!reply)
        return error_set(err, -result, "lost the scheduler in %s: %s", folder, strerror(-result));
    if (reply->error) {
        automessage Reply *refusal = how.reader ? NULL : reply;
        return error_set(err, EREMOTE, "%s", reply->error);
    }
    if (how.rest)
        *how.rest = take_fd(&fd);
    *out = reply;
    return 0;
}

int scheduler_call_once(const char *folder, const Request *request, Reply **out, struct error *err)
{
    return exchange(folder, request, SINGLE_TRY_PATIENCE_S, (struct reception){ 0 }, out, err);
}

static time_t monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static bool scheduler_is_away(int result)
{
    return result == -ECONNREFUSED || result == -ECONNRESET || result == -EPIPE || result == -EINTR;
}

/* A scheduler that starts replaces the socket and then opens it to everybody, so these two last
 * for a moment even on a sound cluster. */
static bool socket_is_unusable(int result)
{
    return result == -ENOENT || result == -EACCES;
}

static int exchange_patiently(const Request *request, struct reception how, Reply **out,
                              struct error *err)
{
    if (request__get_packed_size(request) > MAX_MESSAGE_BYTES)
        return error_set(err, EMSGSIZE, "the request is larger than the limit of %d MiB",
                         MAX_MESSAGE_BYTES >> 20);

    int patience_s = request->kind_case == REQUEST__KIND_AWAIT_JOB ? 0 : RESTART_PATIENCE_S;
    time_t deadline = monotonic_seconds() + patience_s;
    unsigned pause_ms = FIRST_PAUSE_MS;
    for (int previous = 0;;) {
        int result = exchange(cluster_folder(), request, patience_s, how, out, err);
        if (socket_is_unusable(result) ? socket_is_unusable(previous) : !scheduler_is_away(result))
            return result;
        if (patience_s && monotonic_seconds() > deadline)
            return error_prefix(err, "gave up after %d seconds", patience_s);
        usleep(pause_ms * 1000);
        pause_ms = 2 * pause_ms < LONGEST_PAUSE_MS ? 2 * pause_ms : LONGEST_PAUSE_MS;
        previous = result;
    }
}

int scheduler_call(const Request *request, Reply **out, struct error *err)
{
    return exchange_patiently(request, (struct reception){ 0 }, out, err);
}

int scheduler_list(const Request *request, const struct page_reader *reader, struct error *err)
{
    Reply *last = NULL;
    return exchange_patiently(request, (struct reception){ .reader = reader }, &last, err);
}

int scheduler_subscribe(const Request *request, Reply **out, struct error *err)
{
    int rest = -1;
    return exchange_patiently(request, (struct reception){ .rest = &rest }, out, err) < 0
               ? -err->code
               : rest;
}
