/* The daemons of a local cluster, each known by a name: "scheduler", "relay", or that of its node.
 *
 * A daemon holds a write lock on NAME.pid for life. The lock, and not the number in the file, says
 * whether it lives and which process it is. */
#pragma once

#include <sys/types.h>

#include "cli/sublet/local_cluster.h"

#define SCHEDULER_NAME "scheduler"
#define RELAY_NAME "relay"

/* Returns 0 if it is dead. */
pid_t daemon_pid(const struct local_cluster *cluster, const char *name, struct error *err);

/* These return the pid of a child, which has yet to take its lock. `port` is the scheduler's, and
 * the relay has the next. */
pid_t daemon_start_relay(const struct local_cluster *cluster, int port, struct error *err);
pid_t daemon_start_scheduler(const struct local_cluster *cluster, int port, struct error *err);
pid_t daemon_start_executor(const struct local_cluster *cluster, const char *node, size_t index,
                            int port, struct error *err);

/* Replaces this process with the examination of the host, started as an executor would be. */
int daemon_become_doctor(struct error *err);

/* Ends the daemon if it lives, waits for that, and removes its pid file and its socket. */
int daemon_stop(const struct local_cluster *cluster, const char *name, struct error *err);

/* Kills the jobs of a node whose executor is dead, and removes its cgroups. */
int daemon_clean_node(const struct local_cluster *cluster, const char *node, struct error *err);

/* Calls `visit` for each node that has ever run, even after a failure. Returns the last failure,
 * or else the sum of the results. */
typedef int daemon_visitor(const struct local_cluster *cluster, const char *node,
                           struct error *err);
int daemon_visit_nodes(const struct local_cluster *cluster, daemon_visitor *visit,
                       struct error *err);

/* Prints the last lines of its log on stderr. */
void daemon_show_log(const struct local_cluster *cluster, const char *name);
