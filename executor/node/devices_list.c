#include "executor/node/devices_list.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/memory.h"

static void device_free(void *pointer)
{
    struct device *device = pointer;
    free(device->id);
    free(device->name);
    free(device->type);
    free(device->model);
    free(device->driver);
    hwloc_bitmap_free(device->near);
    free(device);
}

GPtrArray *device_list_new(void)
{
    return g_ptr_array_new_with_free_func(device_free);
}

struct device *device_list_add(GPtrArray *list, const char *id)
{
    struct device *device = xcalloc(1, sizeof *device);
    device->id = xstrdup(id);
    device->near = hwloc_bitmap_alloc();
    g_ptr_array_add(list, device);
    return device;
}

bool device_has_number(const struct device *device, struct device_number number)
{
    for (unsigned i = 0; i < device->number_count; i++) {
        const struct device_number *own = &device->numbers[i];
        if (own->is_block == number.is_block && own->major == number.major &&
            own->minor == number.minor)
            return true;
    }
    return false;
}

bool gres_has_devices(const GresConfig *gres)
{
    return gres->n_files > 0 || strcmp(gres->name, "gpu") == 0;
}

static void claim(struct device *device, const GresConfig *gres)
{
    device->name = xstrdup(gres->name);
    device->type = gres->type ? xstrdup(gres->type) : NULL;
}

/* Most drivers of PCI devices tell this, though NVIDIA's does not. */
static void read_near_cpus(struct device *device)
{
    const struct device_number *number = &device->numbers[0];
    autofree char *path =
        xasprintf("/sys/dev/%s/%u:%u/device/local_cpulist", number->is_block ? "block" : "char",
                  number->major, number->minor);
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        hwloc_bitmap_list_sscanf(device->near, g_strchomp(text));
}

static int claim_file(GPtrArray *list, const GresConfig *gres, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_from_errno(err, "%s", path);
    if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
        return error_set(err, ENODEV, "%s is not a device file", path);
    struct device_number number = { S_ISBLK(status.st_mode), major(status.st_rdev),
                                    minor(status.st_rdev) };
    for (unsigned i = 0; i < list->len; i++) {
        struct device *known = list->pdata[i];
        if (!device_has_number(known, number))
            continue;
        if (known->is_mig)
            return error_set(err, EINVAL,
                             "%s is divided into MIG instances, which take no File=", path);
        if (known->name)
            return error_set(err, EEXIST, "%s is the same device as %s", path, known->id);
        free(known->id); /* So that it is known by its path also when NVML fails. */
        known->id = xstrdup(path);
        claim(known, gres);
        return 0;
    }
    struct device *device = device_list_add(list, path);
    device->numbers[device->number_count++] = number;
    read_near_cpus(device);
    claim(device, gres);
    return 0;
}

static char *folded(const char *text)
{
    return g_strdelimit(g_ascii_strdown(text, -1), " -", '_');
}

/* As in Slurm, a type is any part of the model's name. An instance goes only by its whole profile,
 * since 1g.10gb is also a part of 1g.10gb+me. */
static bool is_of_type(const struct device *device, const char *type)
{
    if (!device->model || !type)
        return device->model != NULL;
    g_autofree char *model = folded(device->model);
    g_autofree char *part = folded(type);
    return device->is_mig ? strcmp(model, part) == 0 : strstr(model, part) != NULL;
}

static int claim_gpus(GPtrArray *list, const GresConfig *gres, unsigned neighbour,
                      struct error *err)
{
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();
    for (unsigned i = 0; i < list->len; i++) {
        struct device *device = list->pdata[i];
        if (!device->name && is_of_type(device, gres->type))
            g_ptr_array_add(fitting, device);
    }
    for (uint64_t i = 0; i < MIN(gres->count, fitting->len); i++)
        claim(fitting->pdata[(neighbour * gres->count + i) % fitting->len], gres);
    if (fitting->len < gres->count)
        return error_set(err, ENODEV, "NVML finds %u of the %" PRIu64 " that are configured",
                         fitting->len, gres->count);
    return 0;
}

int device_list_claim(GPtrArray *list, const GresConfig *gres, unsigned neighbour,
                      struct error *err)
{
    if (gres->n_files == 0)
        return claim_gpus(list, gres, neighbour, err);
    int result = 0;
    for (size_t i = 0; i < gres->n_files; i++)
        result = claim_file(list, gres, gres->files[i], err) ?: result;
    return result;
}
