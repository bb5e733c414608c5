/* Which of a node's GPUs and other devices each job has. A job's are named by their ids, in a
 * GStrv that is NULL if it has none. Resources without devices are the scheduler's alone to count.
 */
#pragma once

#include "common/wire/step.pb-c.h"
#include "executor/node/nvml.h"

struct devices;

/* Borrows the paths. The node has no device until some are declared. */
struct devices *devices_new(const struct nvml_paths *nvml);
void devices_free(struct devices *devices);

/* Looks for what the node is configured to have, and logs what is missing. Jobs keep theirs. */
void devices_declare(struct devices *devices, const Welcome *welcome, unsigned neighbour);

/* Whether a share must wait for devices that other jobs still have. */
bool devices_are_busy(const struct devices *devices, const Share *share);

/* Takes a share's devices, as close together as they can be. If there are too few even after
 * another look at the machine, it takes none and fails with -ENODEV. The caller frees *out. */
int devices_take(struct devices *devices, const Share *share, GStrv *out, struct error *err);

/* Counts devices as used that were taken before a restart, or gives them back. */
void devices_retake(struct devices *devices, GStrv taken);
void devices_release(struct devices *devices, GStrv taken);

/* The CPUs near any of them, or NULL if that is not known. The caller frees it. */
hwloc_bitmap_t devices_near_cpus(const struct devices *devices, GStrv taken);

/* The struct device_numbers that a job with these devices must not open. */
GArray *devices_forbidden(const struct devices *devices, GStrv taken);

/* Fills lodging->gpus with parts that message_free() can free. */
void devices_describe(const struct devices *devices, GStrv taken, bool is_fenced, Lodging *lodging);

/* The memory that is in use on them. Fails unless they are all GPUs whose state CUDA can save. */
int devices_gauge(const struct devices *devices, GStrv taken, uint64_t *used_mib,
                  struct error *err);

/* The makes, as in GpuMakes, of those GPUs. For NULL, those that the node can be sure to give: a
 * type that covers several models has none. The caller frees it. */
GStrv devices_list_makes(const struct devices *devices, GStrv taken);
