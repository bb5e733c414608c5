/* A node's spool, which only the executor's user can enter.
 *
 *   identity, cgroups, agent, cache/, trash/
 *   spare/    becomes the next of these:
 *   attempts/JOB.ATTEMPT/
 *       record, keeper.sock, anchor.sock, end, displaced
 *       hosts     the job's /etc/hosts, if its node is not named as the host is
 *       files/    script, agent and tmp/: what the job sees at the job mount
 *       fetched/  the image that it resumes from, if that came from another node
 *       image/    the image that it left
 *       criu/     CRIU's logs
 */
#pragma once

#include "common/job_mount.h"

#define SPOOL_IDENTITY "identity" /* Random, and so different in a spool made anew. */
#define SPOOL_CGROUPS "cgroups"   /* The executor's own cgroups, a path on each line. */
#define SPOOL_AGENT "agent"
#define SPOOL_CACHE "cache"
#define SPOOL_SPARE "spare"
#define SPOOL_TRASH "trash"
#define SPOOL_ATTEMPTS "attempts"

#define ATTEMPT_RECORD_FILE "record"
#define ATTEMPT_SOCKET "keeper.sock"
#define ATTEMPT_ANCHOR "anchor.sock" /* Gives the sockets that its image needs. */
#define ATTEMPT_END_FILE "end"
#define ATTEMPT_END_RESERVED "end.spare" /* Its name until the keeper has a job. */
#define ATTEMPT_DISPLACED "displaced"    /* Empty. There while it has given up its CPUs. */
#define ATTEMPT_HOSTS "hosts"
#define ATTEMPT_FILES "files"
#define ATTEMPT_FETCHED "fetched"
#define ATTEMPT_IMAGE "image"
#define ATTEMPT_CRIU "criu"

/* A keeper is started with this descriptor: its link to the executor, or for a probe its report. */
enum {
    KEEPER_FD = 3
};
