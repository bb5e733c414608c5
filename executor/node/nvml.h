/* NVIDIA's GPUs, from its management library. That comes with the driver, and so is loaded only
 * when it is needed. */
#pragma once

#include "executor/node/devices_list.h"

struct nvml_paths {
    const char *library;
    const char *proc; /* Where procfs is. */
};

extern const struct nvml_paths NVML_OF_THIS_HOST;

/* Adds each GPU to the list in NVML's order, or its instances if it is in MIG mode. If some cannot
 * be examined, it fails after it has added the others. */
int nvml_list_gpus(const struct nvml_paths *paths, GPtrArray *list, struct error *err);

/* Adds up the memory that is in use on these whole GPUs, which are struct devices. */
int nvml_gauge_memory(const struct nvml_paths *paths, const GPtrArray *gpus, uint64_t *used_mib,
                      struct error *err);
