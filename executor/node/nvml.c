#include "executor/node/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_DEVICE_MIG_ENABLE = 1,
    TEXT_BYTES = 96, /* Enough for a name or a UUID. */
    GPU_MAJOR = 195,
    CPU_SET_WORDS = 64,
};

const struct nvml_paths NVML_OF_THIS_HOST = { "libnvidia-ml.so.1", "/proc" };

typedef struct nvml_device *handle;

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml {
    const char *proc;
    char driver[TEXT_BYTES];
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*error_string)(int result);
    int (*count)(unsigned *count);
    int (*by_index)(unsigned index, handle *gpu);
    int (*minor)(handle gpu, unsigned *minor);
    int (*uuid)(handle device, char *text, unsigned size);
    int (*name)(handle device, char *text, unsigned size);
    int (*cpu_affinity)(handle gpu, unsigned word_count, unsigned long *words);
    int (*driver_version)(char *text, unsigned size);
    int (*memory)(handle gpu, struct nvml_memory *memory);
    /* Drivers from before MIG lack these. */
    int (*mig_mode)(handle gpu, unsigned *current, unsigned *pending);
    int (*mig_slots)(handle gpu, unsigned *count);
    int (*mig_by_index)(handle gpu, unsigned index, handle *instance);
    int (*gpu_instance_id)(handle instance, unsigned *id);
    int (*compute_instance_id)(handle instance, unsigned *id);
};

#define BIND(field, symbol)                                                                        \
    ((nvml->field = (__typeof__(nvml->field))dlsym(library, symbol)) != NULL)

static bool bind_calls(struct nvml *nvml, void *library)
{
    if (!BIND(init, "nvmlInit_v2") || !BIND(shutdown, "nvmlShutdown") ||
        !BIND(error_string, "nvmlErrorString") || !BIND(count, "nvmlDeviceGetCount_v2") ||
        !BIND(by_index, "nvmlDeviceGetHandleByIndex_v2") ||
        !BIND(minor, "nvmlDeviceGetMinorNumber") || !BIND(uuid, "nvmlDeviceGetUUID") ||
        !BIND(name, "nvmlDeviceGetName") || !BIND(cpu_affinity, "nvmlDeviceGetCpuAffinity") ||
        !BIND(driver_version, "nvmlSystemGetDriverVersion") ||
        !BIND(memory, "nvmlDeviceGetMemoryInfo"))
        return false;
    if (!BIND(mig_mode, "nvmlDeviceGetMigMode") ||
        !BIND(mig_slots, "nvmlDeviceGetMaxMigDeviceCount") ||
        !BIND(mig_by_index, "nvmlDeviceGetMigDeviceHandleByIndex") ||
        !BIND(gpu_instance_id, "nvmlDeviceGetGpuInstanceId") ||
        !BIND(compute_instance_id, "nvmlDeviceGetComputeInstanceId"))
        nvml->mig_mode = NULL;
    return true;
}

static int check(const struct nvml *nvml, int result, struct error *err)
{
    return result == NVML_SUCCESS ? 0 : error_set(err, EIO, "%s", nvml->error_string(result));
}

/* `file` has lines of two words. Gives the number on the one whose other word is `key`. */
static int look_up(const struct nvml *nvml, const char *file, const char *key, uint32_t *number,
                   struct error *err)
{
    autofree char *path = g_build_filename(nvml->proc, file, NULL);
    autofclose FILE *lines = fopen(path, "re");
    if (!lines)
        return error_from_errno(err, "cannot read %s", path);
    for (char line[128], word[64]; fgets(line, sizeof line, lines);)
        if ((sscanf(line, "%u %63s", number, word) == 2 ||
             sscanf(line, "%63s %u", word, number) == 2) &&
            strcmp(word, key) == 0)
            return 0;
    return error_set(err, ENOENT, "%s lacks %s", path, key);
}

/* The files in /dev/nvidia-caps are made only on demand, so the numbers come from the driver. */
static int find_capabilities(const struct nvml *nvml, handle instance, unsigned gpu_minor,
                             struct device_number capabilities[2], struct error *err)
{
    static const char minors[] = "driver/nvidia-caps/mig-minors";
    unsigned gi = 0, ci = 0;
    if (check(nvml, nvml->gpu_instance_id(instance, &gi), err) < 0 ||
        check(nvml, nvml->compute_instance_id(instance, &ci), err) < 0)
        return -err->code;
    autofree char *gi_key = xasprintf("gpu%u/gi%u/access", gpu_minor, gi);
    autofree char *ci_key = xasprintf("gpu%u/gi%u/ci%u/access", gpu_minor, gi, ci);
    if (look_up(nvml, "devices", "nvidia-caps", &capabilities[0].major, err) < 0 ||
        look_up(nvml, minors, gi_key, &capabilities[0].minor, err) < 0 ||
        look_up(nvml, minors, ci_key, &capabilities[1].minor, err) < 0)
        return -err->code;
    capabilities[1].major = capabilities[0].major;
    return 0;
}

/* `instance` is NULL for the whole GPU. */
static int add_device(const struct nvml *nvml, unsigned index, handle gpu, handle instance,
                      GPtrArray *list, struct error *err)
{
    struct device_number numbers[MAX_DEVICE_NUMBERS] = { { .major = GPU_MAJOR } };
    char uuid[TEXT_BYTES], name[TEXT_BYTES];
    if (check(nvml, nvml->minor(gpu, &numbers[0].minor), err) < 0 ||
        check(nvml, nvml->uuid(instance ?: gpu, uuid, sizeof uuid), err) < 0 ||
        check(nvml, nvml->name(instance ?: gpu, name, sizeof name), err) < 0 ||
        (instance && find_capabilities(nvml, instance, numbers[0].minor, numbers + 1, err) < 0))
        return -err->code;
    struct device *device = device_list_add(list, uuid);
    /* An instance has a name such as "NVIDIA A100 80GB PCIe MIG 1g.10gb". */
    const char *last_space = instance ? strrchr(name, ' ') : NULL;
    device->model = xstrdup(last_space ? last_space + 1 : name);
    device->driver = xstrdup(nvml->driver);
    device->nvml_index = index;
    device->is_mig = instance != NULL;
    memcpy(device->numbers, numbers, sizeof numbers);
    device->number_count = instance ? MAX_DEVICE_NUMBERS : 1;
    unsigned long words[CPU_SET_WORDS] = { 0 };
    if (nvml->cpu_affinity(gpu, CPU_SET_WORDS, words) == NVML_SUCCESS)
        hwloc_bitmap_from_ulongs(device->near, CPU_SET_WORDS, words);
    return 0;
}

static int add_gpu(const struct nvml *nvml, unsigned index, GPtrArray *list, struct error *err)
{
    handle gpu = NULL;
    if (check(nvml, nvml->by_index(index, &gpu), err) < 0)
        return -err->code;
    unsigned mode = 0, pending = 0, slots = 0;
    if (!nvml->mig_mode || nvml->mig_mode(gpu, &mode, &pending) != NVML_SUCCESS ||
        mode != NVML_DEVICE_MIG_ENABLE)
        return add_device(nvml, index, gpu, NULL, list, err);
    if (check(nvml, nvml->mig_slots(gpu, &slots), err) < 0)
        return -err->code;
    for (unsigned slot = 0; slot < slots; slot++) {
        handle instance = NULL;
        int result = nvml->mig_by_index(gpu, slot, &instance);
        if (result != NVML_ERROR_NOT_FOUND &&
            (check(nvml, result, err) < 0 || add_device(nvml, index, gpu, instance, list, err) < 0))
            return -err->code;
    }
    return 0;
}

static bool start(const struct nvml_paths *paths, struct nvml *nvml, struct error *err)
{
    /* It is never unloaded, since it may leave threads behind. */
    void *library = dlopen(paths->library, RTLD_NOW | RTLD_LOCAL);
    *nvml = (struct nvml){ .proc = paths->proc };
    if (!library || !bind_calls(nvml, library)) {
        error_set(err, ENOENT, "cannot load NVML: %s", dlerror());
        return false;
    }
    if (check(nvml, nvml->init(), err) < 0) {
        error_prefix(err, "cannot start NVML");
        return false;
    }
    nvml->driver_version(nvml->driver, sizeof nvml->driver);
    return true;
}

int nvml_list_gpus(const struct nvml_paths *paths, GPtrArray *list, struct error *err)
{
    struct nvml nvml;
    if (!start(paths, &nvml, err))
        return -err->code;
    unsigned count = 0;
    int result = check(&nvml, nvml.count(&count), err);
    if (result < 0)
        error_prefix(err, "NVML cannot count the GPUs");
    for (unsigned i = 0; i < count; i++)
        if (add_gpu(&nvml, i, list, err) < 0)
            result = error_prefix(err, "NVML cannot examine GPU %u", i);
    nvml.shutdown();
    return result;
}

int nvml_gauge_memory(const struct nvml_paths *paths, const GPtrArray *gpus, uint64_t *used_mib,
                      struct error *err)
{
    struct nvml nvml;
    if (!start(paths, &nvml, err))
        return -err->code;
    uint64_t bytes = 0;
    int result = 0;
    for (unsigned i = 0; i < gpus->len && result == 0; i++) {
        const struct device *device = gpus->pdata[i];
        handle gpu = NULL;
        struct nvml_memory memory = { 0 };
        result =
            check(&nvml, nvml.by_index(device->nvml_index, &gpu) ?: nvml.memory(gpu, &memory), err);
        bytes += memory.used;
    }
    nvml.shutdown();
    if (result < 0)
        return error_prefix(err, "NVML cannot tell how much GPU memory it has");
    *used_mib = bytes >> 20;
    return 0;
}
