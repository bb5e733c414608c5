/* A local cluster's sublet.conf: either generated, or one line that includes the user's file. */
#pragma once

#include <stdbool.h>

#include "cli/sublet/local_cluster.h"
#include "cli/sublet/subcommands.h"

/* Has the scheduler read a configuration. It prints the fault, if there is one. */
int local_config_check(const char *path, struct error *err);

/* Makes sublet.conf what the options ask for. Without such options one that exists is kept. While
 * the scheduler is alive, anything but the configuration that it has read is refused. */
int local_config_install(const struct local_cluster *cluster, const struct sublet_options *options,
                         bool scheduler_alive, struct error *err);

/* Notes the configuration that a scheduler is about to read, for local_config_install(). */
int local_config_remember(const struct local_cluster *cluster, struct error *err);
