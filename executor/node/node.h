/* The parts of an executor. All but transfers and the sweeping of the trash run on one event loop.
 */
#pragma once

#include "executor/node/spool.h"

struct node {
    const char *name;
    const char *job_mount;
    const char *relay_address;
    char *wireup_program;
    int neighbour; /* Its index among the nodes that share this machine, or -1. */
    struct event_base *loop;
    struct spool spool;
    struct cgroups *cgroups; /* May be NULL. */
    struct cpus *cpus;
    unsigned cpu_count; /* As declared. */
    struct devices *devices;
    uint64_t memory_mib; /* What jobs and frozen guests may hold together. */
    int64_t reclaim_deadline_ms;
    uint64_t image_cap_mib;  /* 0: none. */
    GPtrArray *shortcomings; /* Sentences. */
    struct standby *standby;
    struct transfers *transfers;
    struct attempts *attempts;
    struct uplink *uplink;
    struct event *start_waiting; /* Activated when an attempt that waits might now start. */
};
