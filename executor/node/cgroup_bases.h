/* Where an executor's own cgroups are. Only cgroups.c includes this. */
#pragma once

#include <glib.h>

#include "executor/node/spool.h"

enum role {
    TREE,
    MEMORY,
    CPUSET,
    PIDS,
    DEVICES, /* A controller on v1; in the v2 tree, filters that need none. */
    ROLE_COUNT
};

/* The executor's cgroup in the hierarchy that has a role. */
struct base {
    const char *controller;
    char *path;       /* NULL if it is not to be had. */
    const char *name; /* The end of the path, which libcgroup knows it by. */
    bool is_v1;
};

/* Makes the bases, or finds again those that the spool lists. Appends a sentence to `shortcomings`
 * for each that is not to be had. Without the one in the tree there is no other. */
void bases_open(struct base bases[ROLE_COUNT], const struct spool *spool, const char *node,
                GPtrArray *shortcomings);

/* Whether a role has folders of its own, rather than none or those of another. */
bool has_own_folders(const struct base bases[ROLE_COUNT], enum role role);

/* `file` may be NULL. The caller frees it. */
char *path_of(const struct base *base, const char *child, const char *file);

int make_cgroup(const char *path, struct error *err); /* It may exist. */

/* Removes those beneath it too. Returns false if processes are still there. They have then been
 * sent SIGKILL. */
bool remove_cgroup(const char *path);
