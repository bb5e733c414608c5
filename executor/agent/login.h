#pragma once

#include "common/error.h"

/* Runs the user's login shell, and adds the variables that it ends up with to this process's. Those
 * that are set already keep their values. A PATH from the shell gains Sublet's commands. */
int login_environment_add(const char *shell, struct error *err);
