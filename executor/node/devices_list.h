/* What is known of a GPU, or of another countable resource that has a device file. */
#pragma once

#include <glib.h>
#include <hwloc.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/wire/node.pb-c.h"

enum {
    MAX_DEVICE_NUMBERS = 3 /* A MIG instance has its GPU's, and two capabilities. */
};

/* What the kernel knows a device file by, whatever its path. */
struct device_number {
    bool is_block;
    uint32_t major, minor;
};

struct device {
    char *id;          /* Its UUID or its path, which stays the same across a restart. */
    char *name, *type; /* As configured. Both are NULL if jobs may not have it. */
    char *model;       /* From NVML: "NVIDIA A100 80GB PCIe", or the profile of a MIG instance. */
    char *driver;      /* From NVML too, as is the next. */
    unsigned nvml_index;
    bool is_mig;
    hwloc_bitmap_t near; /* Its CPUs; empty if unknown. */
    struct device_number numbers[MAX_DEVICE_NUMBERS];
    unsigned number_count;
};

/* An array that owns its struct devices, and a new one at its end. */
GPtrArray *device_list_new(void);
struct device *device_list_add(GPtrArray *list, const char *id);

bool device_has_number(const struct device *device, struct device_number number);

/* Whether jobs get particular devices of it, rather than only a count. */
bool gres_has_devices(const GresConfig *gres);

/* Gives the name and type of `gres` to as many devices as it counts: to those of its files, which
 * are added unless they are in the list, or else to GPUs of the list that have no name yet. Nodes
 * that share a machine take different runs of those, by `neighbour`. If some are missing, it fails
 * after it has named the others. */
int device_list_claim(GPtrArray *list, const GresConfig *gres, unsigned neighbour,
                      struct error *err);
