#include "common/daemon/process.h"

#include <event2/thread.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/log.h"
#include "common/memory.h"

bool daemon_read_arguments(int argc, char **argv, const struct option *options, const char **values)
{
    for (int index; (index = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (index == '?')
            return false;
        values[index] = optarg ?: "";
    }
    return optind == argc;
}

int pid_file_claim(const char *path, struct error *err)
{
    autoclose int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);
    if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
        return error_set(err, EBUSY, "another process holds %s; stop it first", path);
    if (ftruncate(fd, 0) < 0 || dprintf(fd, "%d\n", getpid()) < 0)
        return error_from_errno(err, "cannot write %s", path);
    take_fd(&fd); /* Closing it would drop the lock. */
    return 0;
}

struct event_base *daemon_loop_new(void)
{
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    allow_many_files();

    evthread_use_pthreads();
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *loop = event_base_new_with_config(config);
    event_config_free(config);
    return loop;
}

static void on_stop_signal(evutil_socket_t number, short events, void *loop)
{
    event_base_loopbreak(loop);
}

void daemon_loop_run(struct event_base *loop)
{
    struct event *terminate = evsignal_new(loop, SIGTERM, on_stop_signal, loop);
    struct event *interrupt = evsignal_new(loop, SIGINT, on_stop_signal, loop);
    event_add(terminate, NULL);
    event_add(interrupt, NULL);
    event_base_dispatch(loop);
    event_free(terminate);
    event_free(interrupt);
}

static void resume_accepting(evutil_socket_t fd, short events, void *listener)
{
    evconnlistener_enable(listener);
}

static void on_accept_failure(struct evconnlistener *listener, void *argument)
{
    log_line("cannot accept a connection: %m");
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){ .tv_sec = 1 });
}

void daemon_loop_accept(struct event_base *loop, int listening_fd, unsigned flags,
                        evconnlistener_cb accepted, void *argument)
{
    evutil_make_socket_nonblocking(listening_fd);
    evconnlistener_set_error_cb(evconnlistener_new(loop, accepted, argument,
                                                   flags | LEV_OPT_CLOSE_ON_EXEC, 0, listening_fd),
                                on_accept_failure);
}

void daemon_loop_post(struct event_base *loop, event_callback_fn function, void *argument)
{
    event_base_once(loop, -1, EV_TIMEOUT, function, argument, NULL);
}
