#include <fcntl.h>
#include <sys/file.h>

#include "common/clock.h"
#include "common/cluster_dir.h"
#include "common/daemon/process.h"
#include "common/daemon/tcp.h"
#include "common/daemon/tls.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"
#include "scheduler/server/clients.h"
#include "scheduler/server/mail.h"
#include "scheduler/server/nodes.h"
#include "scheduler/server/outbox.h"
#include "scheduler/server/submit.h"
#include "scheduler/server/ticker.h"
#include "scheduler/server/waiters.h"
#include "scheduler/server/watchers.h"

enum argument {
    FOLDER,
    CONFIG,
    LISTEN,
    KEY,
    PID_FILE,
    CHECK,
    ARGUMENT_COUNT
};

static const struct option options[] = {
    { "dir", required_argument, NULL, FOLDER },
    { "config", required_argument, NULL, CONFIG },
    { "listen", required_argument, NULL, LISTEN },
    { "key", required_argument, NULL, KEY },
    { "pid-file", required_argument, NULL, PID_FILE },
    { "check", no_argument, NULL, CHECK },
    { 0 },
};

static const char usage[] = "usage: sublet-scheduler --config FILE --dir FOLDER --listen "
                            "ADDRESS:PORT --key FILE --pid-file FILE\n"
                            "       sublet-scheduler --config FILE --check\n";

static void restore_job(void *core, const struct found_job *job)
{
    if (job->record)
        core_restore_submission(core, job->record);
    core_restore_job(core, job->submission, job->status, &job->stored);
}

static int recover(struct server *server, const char *dir, int dir_fd, struct error *err)
{
    /* The descriptor stays open, and keeps a second scheduler off this database. */
    int state_fd = folder_make(dir_fd, "state", 0700, err);
    if (state_fd < 0)
        return state_fd;
    if (flock(state_fd, LOCK_EX | LOCK_NB) < 0)
        return error_set(err, EBUSY, "another scheduler is using %s", dir);
    autofree char *path = xasprintf("%s/state/sublet.db", dir);
    if (store_open(path, &server->store, err) < 0)
        return -err->code;
    if (fsync(dir_fd) < 0)
        return error_from_errno(err, "cannot sync %s", dir);

    int64_t now = wall_clock_ms();
    server->core = core_new(server->site, store_last_id(server->store));
    g_autoptr(GPtrArray) used = g_ptr_array_new_with_free_func(message_free);
    store_read_usage(server->store, used);
    for (unsigned i = 0; i < used->len; i++)
        core_restore_usage(server->core, used->pdata[i]);
    core_restore_begin(server->core, now);
    store_each_job_since(server->store, now - (int64_t)server->site->min_job_age_s * 1000,
                         restore_job, server->core);
    for (unsigned i = 0; i < server->site->node_count; i++) {
        Drain *drain = store_read_drain(server->store, server->site->nodes[i].name);
        if (drain)
            core_restore_drain(server->core, i, drain);
    }
    core_restore_done(server->core, now);
    return 0;
}

static int start(struct server *server, const char *const *arguments, struct error *err)
{
    struct tcp_address address;
    SSL_CTX *tls = NULL;
    if (pid_file_claim(arguments[PID_FILE], err) < 0 ||
        tls_context_load(arguments[KEY], &tls, err) < 0 ||
        tcp_address_parse(arguments[LISTEN], &address, err) < 0)
        return -err->code;
    autoclose int dir_fd = folder_open(AT_FDCWD, arguments[FOLDER], err);
    if (dir_fd < 0 || recover(server, arguments[FOLDER], dir_fd, err) < 0)
        return -err->code;
    int node_fd = tcp_listen(&address, err);
    if (node_fd < 0)
        return node_fd;
    int client_fd = socket_listen_at(dir_fd, SCHEDULER_SOCKET);
    if (client_fd < 0)
        return error_from_errno(err, "cannot listen on %s/" SCHEDULER_SOCKET, arguments[FOLDER]);

    server->outbox = outbox_new(server->loop, server->store);
    server->submissions = submissions_new(server);
    server->waiters = waiters_new(server);
    server->watchers = watchers_new(server);
    server->mailer = mailer_new(server);
    server->ticker = ticker_new(server);
    server->nodes = nodes_new(server, node_fd, tls);
    clients_serve(server, client_fd);
    server_act(server);
    return 0;
}

int main(int argc, char **argv)
{
    const char *arguments[ARGUMENT_COUNT] = { 0 };
    bool understood = daemon_read_arguments(argc, argv, options, arguments);
    bool complete = arguments[FOLDER] && arguments[LISTEN] && arguments[KEY] && arguments[PID_FILE];
    if (!understood || !arguments[CONFIG] || !(complete || arguments[CHECK])) {
        fputs(usage, stderr);
        return 2;
    }

    struct error err;
    struct site *site = NULL;
    if (site_load(arguments[CONFIG], &site, &err) < 0)
        log_fatal(&err);
    if (arguments[CHECK])
        return 0;

    static struct server server;
    server.site = site;
    server.loop = daemon_loop_new();
    if (start(&server, arguments, &err) < 0)
        log_fatal(&err);
    log_line("serving %u nodes", site->node_count);
    daemon_loop_run(server.loop);
    outbox_stop(server.outbox);
    store_close(server.store);
    log_line("stopped");
    return 0;
}
