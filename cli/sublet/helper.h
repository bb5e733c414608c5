/* The programs in libexec/sublet/, which `sublet` runs. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

#define SCHEDULER_PROGRAM "sublet-scheduler"
#define EXECUTOR_PROGRAM "sublet-executor"
#define RELAY_PROGRAM "sublet-relay"
#define SIM_PROGRAM "sublet-sim"

/* Runs a command to its end, on our own streams. Fails unless it exits with 0. */
int helper_run(const char *const argv[], struct error *err);

/* Starts a command that is to outlive us and our terminal, and returns its pid. It inherits no
 * descriptor, folder or signal setting, and of the environment only TZ. */
pid_t helper_detach(const char *const argv[], int log_fd, struct error *err);
