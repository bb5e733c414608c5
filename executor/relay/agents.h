#pragma once

#include "common/error.h"
#include "common/wire/step.pb-c.h"

/* Connects to the agent that a Call names, if the caller is its user or root. `spools` holds a
 * spool for each node of this host. An attempt that is yet to start is waited for, as long as the
 * peer on caller_fd stays and the node has no later attempt of the job. */
int agent_connect(const char *spools, const Call *call, int caller_fd, struct error *err);
