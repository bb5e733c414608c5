/* Stands in for libnvidia-ml. Its machine has four whole GPUs, two on each socket, and a fifth in
 * MIG mode. If FAKE_NVML_LOST is set, the GPU of that index has fallen off the bus. */
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    GPU_IS_LOST = 15,
    GPU_COUNT = 5,
    MIG_SLOTS = 4,
};

struct device {
    const char *uuid, *name;
    unsigned minor;
    unsigned long cpus;
    unsigned gpu_instance;
};

static const struct device gpus[GPU_COUNT] = {
    { "GPU-a", "NVIDIA A100-SXM4-80GB", .minor = 1, .cpus = 0x0f },
    { "GPU-b", "NVIDIA A100-SXM4-80GB", .minor = 0, .cpus = 0x0f },
    { "GPU-c", "NVIDIA A100-SXM4-80GB", .minor = 2, .cpus = 0xf0 },
    { "GPU-d", "NVIDIA A100-SXM4-80GB", .minor = 3, .cpus = 0xf0 },
    { "GPU-e", "NVIDIA H100 PCIe", .minor = 7, .cpus = 0xf0 },
};
static const struct device *const divided = &gpus[4];
static const struct device instances[MIG_SLOTS] = {
    [0] = { "MIG-x", "NVIDIA H100 PCIe MIG 1g.10gb+me", .gpu_instance = 9 },
    [1] = { "MIG-y", "NVIDIA H100 PCIe MIG 1g.10gb", .gpu_instance = 10 },
    [3] = { "MIG-z", "NVIDIA H100 PCIe MIG 1g.10gb", .gpu_instance = 11 },
};
static int users;

int nvmlInit_v2(void)
{
    users++;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    users--;
    return SUCCESS;
}

const char *nvmlErrorString(int result)
{
    return result == GPU_IS_LOST ? "GPU is lost" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = GPU_COUNT;
    return users == 1 ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const struct device **gpu)
{
    const char *lost = getenv("FAKE_NVML_LOST");
    *gpu = &gpus[index];
    return lost && strtoul(lost, NULL, 10) == index ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetMinorNumber(const struct device *gpu, unsigned *minor)
{
    *minor = gpu->minor;
    return gpu->gpu_instance ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetUUID(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->uuid);
    return SUCCESS;
}

int nvmlDeviceGetName(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->name);
    return SUCCESS;
}

int nvmlDeviceGetCpuAffinity(const struct device *gpu, unsigned word_count, unsigned long *words)
{
    words[0] = gpu->cpus;
    return gpu->gpu_instance ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMigMode(const struct device *gpu, unsigned *current, unsigned *pending)
{
    *current = *pending = gpu == divided;
    return gpu == &gpus[0] ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct device *gpu, unsigned *count)
{
    *count = gpu == divided ? MIG_SLOTS : 0;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct device *gpu, unsigned index,
                                        const struct device **instance)
{
    *instance = &instances[index];
    return instances[index].uuid ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(const struct device *instance, unsigned *id)
{
    *id = instance->gpu_instance;
    return SUCCESS;
}

int nvmlDeviceGetComputeInstanceId(const struct device *instance, unsigned *id)
{
    *id = 0;
    return SUCCESS;
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    snprintf(text, size, "580.65.06");
    return SUCCESS;
}

/* Total, free and used. A GPU has as many GiB in use as its minor number. */
int nvmlDeviceGetMemoryInfo(const struct device *gpu, unsigned long long bytes[3])
{
    bytes[2] = (unsigned long long)gpu->minor << 30;
    return SUCCESS;
}
