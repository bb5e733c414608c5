/* Commands that follow a job through its changes. */
#pragma once

#include "scheduler/server/clients.h"

struct watchers *watchers_new(struct server *server);

/* Serves the client's request as a WatchJob of this job. If the request submitted it, the job is
 * cancelled should the client leave while it is pending. Needs a flush to follow. */
void watchers_add(struct watchers *watchers, struct client *client, uint32_t id);

/* Sends the job as it is to those that watch it, after the next commit. */
void watchers_tell(struct watchers *watchers, const JobInfo *job);
