/* The memory and the disks of the simulated nodes. The core hands a guest's share to another job at
 * once, but the guest holds its memory until its image is written. */
#pragma once

#include "common/wire/job.pb-c.h"
#include "partitions/site.h"

/* What checkpoints cost on each node. The rates are in MiB a second. */
struct costs {
    uint64_t dump_rate, restore_rate, transfer_rate;
    uint64_t memory_per_cpu_mib; /* That a job holds if the trace does not say. 0: its share. */
};

/* The memory that an attempt really holds. */
struct footprint {
    uint32_t job;
    struct part {
        unsigned node;
        uint64_t mib;
    } * parts;
    unsigned count;
};

struct machines;

struct machines *machines_new(const struct site *site, const struct costs *costs); /* Borrows. */
void machines_free(struct machines *machines);

/* Fills in the parts from the job's shares, and counts their memory as wanted until the release.
 * `used_kib` is for each CPU, or 0. The caller frees the parts, or passes them in again. */
void machines_admit(struct machines *machines, struct footprint *footprint, const JobStatus *status,
                    uint32_t used_kib);
void machines_release(struct machines *machines, const struct footprint *footprint);

/* For a footprint that has been released. Returns when its last part is written, and borrows it
 * until the dump is ended. */
int64_t machines_begin_dump(struct machines *machines, int64_t now,
                            const struct footprint *footprint);
void machines_end_dump(struct machines *machines, const struct footprint *footprint);

/* When dumps will have left room for an admitted footprint on all its nodes. */
int64_t machines_room_at(const struct machines *machines, int64_t now,
                         const struct footprint *footprint);

/* A guest whose dump keeps it from that for longer than ReclaimDeadline, or NULL. */
const struct footprint *machines_find_late_dump(const struct machines *machines, int64_t now,
                                                const struct footprint *footprint);

int64_t machines_restore_ms(const struct machines *machines, const struct footprint *footprint,
                            bool has_moved);
