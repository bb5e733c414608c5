#include "cli/sublet/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "cli/connection.h"
#include "cli/sublet/daemon.h"
#include "cli/sublet/local_config.h"
#include "common/cluster_dir.h"
#include "common/message.h"

enum {
    PATIENCE_S = 60,
    ORPHAN_PATIENCE_S = 5,
    POLL_INTERVAL_US = 5000
};

struct child {
    char *name;
    pid_t pid;     /* 0 once reaped. */
    bool new_node; /* It has never run, so it has no jobs that a clean-up could kill. */
};

struct launch {
    const struct local_cluster *cluster;
    int port;
    struct child children[2 + MAX_LOCAL_NODES];
    size_t child_count;
    char *awaited; /* The name of a daemon that is not ready yet. */
};

static void launch_clear(struct launch *launch)
{
    for (size_t i = 0; i < launch->child_count; i++)
        free(launch->children[i].name);
    free(launch->awaited);
}

static int count_alive(const struct local_cluster *cluster, const char *name, struct error *err)
{
    pid_t pid = daemon_pid(cluster, name, err);
    return pid < 0 ? pid : pid > 0;
}

static int choose_port(const struct local_cluster *cluster, struct error *err)
{
    int alive = count_alive(cluster, SCHEDULER_NAME, err);
    if (alive == 0)
        alive = count_alive(cluster, RELAY_NAME, err);
    if (alive == 0)
        alive = daemon_visit_nodes(cluster, count_alive, err);
    return alive < 0 ? alive : local_cluster_port(cluster, alive == 0, err);
}

static bool was_started(const struct launch *launch, const char *name)
{
    for (size_t i = 0; i < launch->child_count; i++)
        if (strcmp(launch->children[i].name, name) == 0)
            return true;
    return false;
}

static int adopt(struct launch *launch, const char *name, pid_t pid, bool new_node)
{
    if (pid < 0)
        return pid;
    launch->children[launch->child_count++] =
        (struct child){ .name = xstrdup(name), .pid = pid, .new_node = new_node };
    return 0;
}

static void await(struct launch *launch, const char *name)
{
    free(launch->awaited);
    launch->awaited = xstrdup(name);
}

/* Leaves *out NULL while the scheduler does not answer yet. */
static int advance_scheduler(struct launch *launch, Reply **out, struct error *err)
{
    await(launch, SCHEDULER_NAME);
    pid_t pid = daemon_pid(launch->cluster, SCHEDULER_NAME, err);
    if (pid < 0 || (pid == 0 && was_started(launch, SCHEDULER_NAME)))
        return pid;
    if (pid == 0) {
        if (local_config_remember(launch->cluster, err) < 0)
            return -err->code;
        pid = daemon_start_scheduler(launch->cluster, launch->port, err);
        return adopt(launch, SCHEDULER_NAME, pid, false);
    }
    DescribeCluster describe = DESCRIBE_CLUSTER__INIT;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_DESCRIBE_CLUSTER;
    request.describe_cluster = &describe;
    int result = scheduler_call_once(launch->cluster->path, &request, out, err);
    return result == -EREMOTE ? result : 0;
}

/* Returns 1 if it is ready. */
static int advance_relay(struct launch *launch, struct error *err)
{
    autoclose int fd = socket_connect_at(launch->cluster->dir_fd, RELAY_SOCKET);
    if (fd >= 0)
        return 1;
    await(launch, RELAY_NAME);
    pid_t pid = daemon_pid(launch->cluster, RELAY_NAME, err);
    if (pid != 0 || was_started(launch, RELAY_NAME))
        return pid < 0 ? pid : 0;
    return adopt(launch, RELAY_NAME, daemon_start_relay(launch->cluster, launch->port, err), false);
}

static int check_nodes(const ClusterInfo *info, struct error *err)
{
    if (info->n_nodes > MAX_LOCAL_NODES)
        return error_set(err, E2BIG,
                         "the configuration has %zu nodes, but at most %d can share one machine",
                         info->n_nodes, MAX_LOCAL_NODES);
    for (size_t i = 0; i < info->n_nodes; i++) {
        const char *name = info->nodes[i]->name;
        if (strcmp(name, SCHEDULER_NAME) == 0 || strcmp(name, RELAY_NAME) == 0 || name[0] == '.' ||
            strchr(name, '/'))
            return error_set(err, EINVAL, "a node of a local cluster cannot be named %s", name);
    }
    return 0;
}

/* Returns 1 if the node is ready. */
static int advance_node(struct launch *launch, const NodeInfo *node, size_t index,
                        struct error *err)
{
    pid_t pid = daemon_pid(launch->cluster, node->name, err);
    if (pid > 0 && node->up)
        return 1;
    await(launch, node->name);
    if (pid != 0 || was_started(launch, node->name))
        return pid < 0 ? pid : 0;
    autofree char *spool = xasprintf(SPOOL_DIR "/%s", node->name);
    bool new_node = faccessat(launch->cluster->dir_fd, spool, F_OK, 0) < 0;
    pid = daemon_start_executor(launch->cluster, node->name, index, launch->port, err);
    return adopt(launch, node->name, pid, new_node);
}

/* Starts what is dead now, which includes a daemon that was still dying a moment ago. Sets *out
 * only if all is ready. */
static int advance(struct launch *launch, Reply **out, struct error *err)
{
    automessage Reply *reply = NULL;
    int result = advance_scheduler(launch, &reply, err);
    if (result < 0 || !reply)
        return result;
    if (!reply->cluster)
        return error_set(err, EBADMSG, "the scheduler did not describe the cluster");
    if (check_nodes(reply->cluster, err) < 0)
        return -err->code;
    result = advance_relay(launch, err);
    if (result < 0)
        return result;
    size_t ready = (size_t)result;
    for (size_t i = 0; i < reply->cluster->n_nodes; i++) {
        result = advance_node(launch, reply->cluster->nodes[i], i, err);
        if (result < 0)
            return result;
        ready += (size_t)result;
    }
    if (ready == 1 + reply->cluster->n_nodes)
        *out = take_pointer(&reply);
    return 0;
}

static int check_children(struct launch *launch, struct error *err)
{
    for (size_t i = 0; i < launch->child_count; i++) {
        struct child *child = &launch->children[i];
        int status;
        if (waitpid(child->pid, &status, WNOHANG) != child->pid)
            continue;
        child->pid = 0;
        daemon_show_log(launch->cluster, child->name);
        if (WIFSIGNALED(status))
            return error_set(err, ECHILD, "%s was killed by signal %d as it started", child->name,
                             WTERMSIG(status));
        return error_set(err, ECHILD, "%s could not start", child->name);
    }
    return 0;
}

static time_t monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static int await_readiness(struct launch *launch, Reply **out, struct error *err)
{
    time_t deadline = monotonic_seconds() + PATIENCE_S;
    for (;;) {
        Reply *reply = NULL;
        if (check_children(launch, err) < 0 || advance(launch, &reply, err) < 0)
            return -err->code;
        if (reply) {
            *out = reply;
            return 0;
        }
        if (monotonic_seconds() > deadline) {
            daemon_show_log(launch->cluster, launch->awaited);
            return error_set(err, ETIMEDOUT, "%s is not ready after %d seconds", launch->awaited,
                             PATIENCE_S);
        }
        usleep(POLL_INTERVAL_US);
    }
}

/* The probes that an executor runs as it starts outlive it for a moment. The wait is bounded
 * because a restarted executor may have begun a job, which must go on. */
static void await_orphans(void)
{
    time_t deadline = monotonic_seconds() + ORPHAN_PATIENCE_S;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0 && monotonic_seconds() <= deadline;)
        if (pid == 0)
            usleep(POLL_INTERVAL_US);
}

static int stop_child(const struct launch *launch, const struct child *child, struct error *err)
{
    pid_t holder = daemon_pid(launch->cluster, child->name, err);
    /* Without its lock it has not begun to work, and daemon_stop() would not find it. */
    if (child->pid > 0 && holder != child->pid && kill(child->pid, SIGKILL) == 0)
        waitpid(child->pid, NULL, 0);
    bool is_foreign = holder != 0 && holder != child->pid;
    return is_foreign ? 0 : daemon_stop(launch->cluster, child->name, err);
}

static void undo(const struct launch *launch)
{
    struct error err;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < launch->child_count; i++)
        if (stop_child(launch, &launch->children[i], &err) < 0)
            fprintf(stderr, "sublet: warning: %s\n", err.message);
    await_orphans();
    for (size_t i = 0; i < launch->child_count; i++) {
        const struct child *child = &launch->children[i];
        if (child->new_node && daemon_clean_node(launch->cluster, child->name, &err) < 0)
            fprintf(stderr, "sublet: warning: %s\n", err.message);
    }
}

int launch_cluster(const struct local_cluster *cluster, Reply **out, struct error *err)
{
    cleanup_with(launch_clear) struct launch launch = { .cluster = cluster };
    launch.port = choose_port(cluster, err);
    int result = launch.port < 0 ? launch.port : await_readiness(&launch, out, err);
    if (result < 0)
        undo(&launch);
    return result;
}
