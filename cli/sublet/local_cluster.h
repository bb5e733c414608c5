/* The folder of a cluster whose daemons all run on this machine. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

enum {
    MAX_LOCAL_NODES = 256
};

/* What the folder holds, besides the pid files and what the scheduler puts there. */
#define CONFIG_FILE "sublet.conf"
#define KEY_FILE "cluster.key"
#define JOB_MOUNT_DIR "job"
#define LOG_DIR "log"
#define SPOOL_DIR "spool" /* One folder for each node that has run. */

/* While it is open, no other `sublet up` or `sublet down` works on the same folder. */
struct local_cluster {
    char *path; /* Absolute, without links. */
    int dir_fd;
    int lock_fd;
};

#define CLOSED_CLUSTER ((struct local_cluster){ .dir_fd = -1, .lock_fd = -1 })

/* The folder that is meant when the user gave this one, or NULL. The caller frees it. */
char *local_cluster_choose(const char *given);

/* Makes whatever is missing of the folder, its subfolders and its key. */
int local_cluster_create(const char *path, struct local_cluster *out, struct error *err);

/* Gives -ENOENT for a folder that local_cluster_create() has not prepared. */
int local_cluster_open(const char *path, struct local_cluster *out, struct error *err);

void local_cluster_close(struct local_cluster *cluster); /* Accepts CLOSED_CLUSTER. */

/* The absolute path of something in the folder. The caller frees it. */
char *local_cluster_path(const struct local_cluster *cluster, const char *name);

/* Returns the scheduler's port on loopback. It stays the same unless `may_change` is set and some
 * other program has taken it. */
int local_cluster_port(const struct local_cluster *cluster, bool may_change, struct error *err);
