/* A host's relay. It carries the connections between srun and the agents of other nodes over TLS,
 * and vouches for the caller's uid. It is a process apart, and knows nothing of what it carries, so
 * that steps outlive a restart of the scheduler or of an executor. Each connection has a thread. */
#include <fcntl.h>
#include <glib.h>

#include "common/cluster_dir.h"
#include "common/daemon/process.h"
#include "common/daemon/tcp.h"
#include "common/daemon/tls.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "executor/relay/agents.h"
#include "executor/relay/lines.h"
#include "executor/relay/splice.h"

enum argument {
    FOLDER,
    SPOOLS,
    LISTEN,
    KEY,
    PID_FILE,
    ARGUMENT_COUNT
};

enum {
    MAX_CALL_BYTES = 4096,
    MAX_CALLS_PER_USER = 4096
};

static const struct option options[] = {
    { "dir", required_argument, NULL, FOLDER },
    { "spools", required_argument, NULL, SPOOLS },
    { "listen", required_argument, NULL, LISTEN },
    { "key", required_argument, NULL, KEY },
    { "pid-file", required_argument, NULL, PID_FILE },
    { 0 },
};

static const char usage[] = "usage: sublet-relay --dir FOLDER --key FILE --pid-file FILE [--spools "
                            "FOLDER --listen ADDRESS:PORT]\n";

static struct {
    SSL_CTX *tls;
    const char *spools;
    struct lines *lines;
    GMutex lock;
    GHashTable *calls; /* Counts, by uid. */
} relay;

static unsigned count_call(uid_t uid, int step)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&relay.lock);
    unsigned count =
        GPOINTER_TO_UINT(g_hash_table_lookup(relay.calls, GUINT_TO_POINTER(uid))) + (unsigned)step;
    g_hash_table_insert(relay.calls, GUINT_TO_POINTER(uid), GUINT_TO_POINTER(count));
    return count;
}

static int read_plain(void *fd, void *data, size_t size)
{
    return fd_read_exactly(GPOINTER_TO_INT(fd), data, size);
}

static Call *receive_call(int (*read_exactly)(void *source, void *data, size_t size), void *source)
{
    uint8_t header[FRAME_HEADER_BYTES], body[MAX_CALL_BYTES];
    if (read_exactly(source, header, sizeof header) < 0 || frame_length(header) > sizeof body ||
        read_exactly(source, body, frame_length(header)) < 0)
        return NULL;
    return message_unpack(&call__descriptor, body, frame_length(header));
}

static int send_over_tls(SSL *tls, const void *message)
{
    ProtobufCBinaryData frame = message_frame(message);
    autofree uint8_t *data = frame.data;
    return tls_write(tls, data, frame.len);
}

static FromAgent refusal_from(struct error *err)
{
    FromAgent refusal = FROM_AGENT__INIT;
    refusal.kind_case = FROM_AGENT__KIND_ERROR;
    refusal.error = err->message;
    return refusal;
}

/* Closing with unread data could cost the peer the refusal that it is about to read. */
static void hang_up_gently(int fd)
{
    shutdown(fd, SHUT_WR);
    for (char ignored[4096]; read(fd, ignored, sizeof ignored) > 0;)
        continue;
}

static int place_call(int fd, uid_t uid, struct error *err)
{
    automessage Call *call = receive_call(read_plain, GINT_TO_POINTER(fd));
    if (!call)
        return error_set(err, EBADMSG, "the relay was not told whom to call");
    MESSAGE_SET(call, uid, uid);
    autotls SSL *tls = lines_take(relay.lines, call->address, err);
    /* The caller chose the address, and must not learn what root finds there. */
    if (!tls || send_over_tls(tls, call) < 0)
        return error_set(err, EHOSTUNREACH, "cannot reach the relay of node %s", call->node);
    splice_streams(fd, tls);
    lines_prepare(relay.lines, call->address);
    return 0;
}

static void serve_command(void *connection, void *unused)
{
    autoclose int fd = GPOINTER_TO_INT(connection);
    struct ucred caller;
    socklen_t size = sizeof caller;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller, &size) < 0)
        return;
    struct error err;
    bool is_admitted = count_call(caller.uid, 1) <= MAX_CALLS_PER_USER;
    if (!is_admitted)
        error_set(&err, EMFILE, "you have more than %d connections to nodes from this host",
                  MAX_CALLS_PER_USER);
    if (!is_admitted || place_call(fd, caller.uid, &err) < 0) {
        FromAgent refusal = refusal_from(&err);
        message_send(fd, &refusal);
        if (is_admitted)
            hang_up_gently(fd);
    }
    count_call(caller.uid, -1);
}

static void serve_relay(void *connection, void *unused)
{
    int fd = GPOINTER_TO_INT(connection);
    tcp_tune(fd);
    autotls SSL *tls = tls_shake_hands(relay.tls, fd, SSL_accept);
    if (!tls)
        return;
    tcp_allow_stalls(fd);
    automessage Call *call = receive_call(tls_read, tls);
    if (!call)
        return;
    struct error err;
    autoclose int agent_fd = agent_connect(relay.spools, call, fd, &err);
    if (agent_fd >= 0) {
        splice_streams(agent_fd, tls);
        return;
    }
    FromAgent refusal = refusal_from(&err);
    send_over_tls(tls, &refusal);
    hang_up_gently(fd);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *threads)
{
    g_thread_pool_push(threads, GINT_TO_POINTER(fd), NULL);
}

static void serve(struct event_base *loop, int listening_fd, GFunc function)
{
    daemon_loop_accept(loop, listening_fd, LEV_OPT_LEAVE_SOCKETS_BLOCKING, on_accept,
                       g_thread_pool_new(function, NULL, -1, false, NULL));
}

static int start(struct event_base *loop, const char *const *arguments, struct error *err)
{
    if (pid_file_claim(arguments[PID_FILE], err) < 0 ||
        tls_context_load(arguments[KEY], &relay.tls, err) < 0)
        return -err->code;
    relay.spools = arguments[SPOOLS];
    relay.lines = lines_new(relay.tls);
    relay.calls = g_hash_table_new(NULL, NULL);
    g_thread_pool_set_max_unused_threads(8);
    g_thread_pool_set_max_idle_time(0);
    if (arguments[LISTEN]) {
        struct tcp_address address;
        int relay_fd = tcp_address_parse(arguments[LISTEN], &address, err) < 0
                           ? -1
                           : tcp_listen(&address, err);
        if (relay_fd < 0)
            return -err->code;
        serve(loop, relay_fd, serve_relay);
    }
    autoclose int dir_fd = folder_open(AT_FDCWD, arguments[FOLDER], err);
    if (dir_fd < 0)
        return dir_fd;
    int command_fd = socket_listen_at(dir_fd, RELAY_SOCKET);
    if (command_fd < 0)
        return error_from_errno(err, "cannot listen on %s/" RELAY_SOCKET, arguments[FOLDER]);
    serve(loop, command_fd, serve_command);
    return 0;
}

int main(int argc, char **argv)
{
    const char *arguments[ARGUMENT_COUNT] = { 0 };
    if (!daemon_read_arguments(argc, argv, options, arguments) || !arguments[FOLDER] ||
        !arguments[KEY] || !arguments[PID_FILE] || !arguments[SPOOLS] != !arguments[LISTEN]) {
        fputs(usage, stderr);
        return 2;
    }
    struct error err;
    struct event_base *loop = daemon_loop_new();
    if (start(loop, arguments, &err) < 0)
        log_fatal(&err);
    daemon_loop_run(loop);
    _exit(0); /* Threads may still be using OpenSSL, which exit() would tear down. */
}
