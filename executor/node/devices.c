#include "executor/node/devices.h"

#include <string.h>

#include "common/log.h"
#include "common/message.h"

struct devices {
    const struct nvml_paths *nvml;
    Welcome *declared; /* NULL at first. */
    unsigned neighbour;
    GPtrArray *list; /* With GPUs that are not declared, which are fenced off from all. */
    GPtrArray *held; /* Ids. After a restart an ended job's may come again as a later one's. */
    struct error *reasons; /* For each declared resource, why some of it is missing. */
};

struct devices *devices_new(const struct nvml_paths *nvml)
{
    struct devices *devices = xcalloc(1, sizeof *devices);
    devices->nvml = nvml;
    devices->list = device_list_new();
    devices->held = g_ptr_array_new_with_free_func(free);
    return devices;
}

void devices_free(struct devices *devices)
{
    message_free(devices->declared);
    g_ptr_array_unref(devices->list);
    g_ptr_array_unref(devices->held);
    free(devices->reasons);
    free(devices);
}

static bool is_gpu(const char *name)
{
    return g_strcmp0(name, "gpu") == 0;
}

/* Files choose first, and then types, so that what will take any GPU gets those that are left. */
static unsigned turn_of(const GresConfig *gres)
{
    return gres->n_files ? 0 : gres->type ? 1 : 2;
}

static void survey(struct devices *devices)
{
    const Welcome *declared = devices->declared;
    g_ptr_array_set_size(devices->list, 0);
    free(devices->reasons);
    devices->reasons = xcalloc(declared->n_gres + 1, sizeof *devices->reasons);
    bool has_gpus = false;
    for (size_t i = 0; i < declared->n_gres; i++)
        has_gpus |= is_gpu(declared->gres[i]->name);
    struct error nvml_failure;
    bool nvml_failed = has_gpus && nvml_list_gpus(devices->nvml, devices->list, &nvml_failure) < 0;

    for (unsigned turn = 0; turn <= 2; turn++)
        for (size_t i = 0; i < declared->n_gres; i++) {
            const GresConfig *gres = declared->gres[i];
            struct error *reason = &devices->reasons[i];
            if (turn_of(gres) != turn || !gres_has_devices(gres) ||
                device_list_claim(devices->list, gres, devices->neighbour, reason) == 0)
                continue;
            if (nvml_failed && gres->n_files == 0)
                *reason = nvml_failure;
            error_prefix(reason, "some of its %s%s%s is missing", gres->name, gres->type ? ":" : "",
                         gres->type ?: "");
            log_line("%s", reason->message);
        }
}

void devices_declare(struct devices *devices, const Welcome *welcome, unsigned neighbour)
{
    message_free(devices->declared);
    devices->declared = message_copy(welcome);
    devices->neighbour = neighbour;
    survey(devices);
}

static bool is_wanted(const GresShare *wanted, const char *name, const char *type)
{
    return g_strcmp0(wanted->name, name) == 0 && g_strcmp0(wanted->type, type) == 0;
}

/* Its index among the declared resources, or -1 if it is not one that has devices. */
static int find_declared(const struct devices *devices, const GresShare *wanted)
{
    for (size_t i = 0; devices->declared && i < devices->declared->n_gres; i++) {
        const GresConfig *gres = devices->declared->gres[i];
        if (is_wanted(wanted, gres->name, gres->type) && gres_has_devices(gres))
            return (int)i;
    }
    return -1;
}

static GPtrArray *list_idle(const struct devices *devices, const GresShare *wanted)
{
    GPtrArray *idle = g_ptr_array_new();
    for (unsigned i = 0; i < devices->list->len; i++) {
        struct device *device = devices->list->pdata[i];
        if (is_wanted(wanted, device->name, device->type) &&
            !g_ptr_array_find_with_equal_func(devices->held, device->id, g_str_equal, NULL))
            g_ptr_array_add(idle, device);
    }
    return idle;
}

/* The first of the share's resources of which too few devices are idle, or NULL. */
static const GresShare *find_scarce(const struct devices *devices, const Share *share)
{
    for (size_t i = 0; i < share->n_gres; i++) {
        const GresShare *wanted = share->gres[i];
        g_autoptr(GPtrArray) idle = list_idle(devices, wanted);
        if (idle->len < wanted->count &&
            (is_gpu(wanted->name) || find_declared(devices, wanted) >= 0))
            return wanted;
    }
    return NULL;
}

/* Why the node lacks some of a resource, or NULL if it has all that it should. */
static const char *explain_lack(const struct devices *devices, const GresShare *wanted)
{
    int index = find_declared(devices, wanted);
    if (index < 0 || devices->declared->gres[index]->count < wanted->count)
        return "it is no longer configured to have the job's devices";
    return devices->reasons[index].code ? devices->reasons[index].message : NULL;
}

/* Where some are missing the scheduler counts too many, so the wait could last a whole job. */
bool devices_are_busy(const struct devices *devices, const Share *share)
{
    const GresShare *scarce = find_scarce(devices, share);
    return scarce && !explain_lack(devices, scarce);
}

static unsigned count_beside(const GPtrArray *idle, const struct device *device)
{
    unsigned count = 0;
    for (unsigned i = 0; i < idle->len; i++)
        count += hwloc_bitmap_isequal(((struct device *)idle->pdata[i])->near, device->near) != 0;
    return count;
}

/* One beside those that the job has; else one of the smallest group that has enough, which leaves
 * the others whole for wide jobs; else one of the largest. */
static unsigned choose(const GPtrArray *idle, uint64_t count, hwloc_const_bitmap_t anchor)
{
    unsigned best = 0;
    uint64_t best_score = 0;
    for (unsigned i = 0; i < idle->len; i++) {
        const struct device *device = idle->pdata[i];
        unsigned room = count_beside(idle, device);
        uint64_t score = room >= count ? UINT32_MAX - room : room;
        if (hwloc_bitmap_intersects(device->near, anchor))
            score += UINT32_MAX;
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

int devices_take(struct devices *devices, const Share *share, GStrv *out, struct error *err)
{
    if (devices->declared && find_scarce(devices, share))
        survey(devices);
    const GresShare *scarce = find_scarce(devices, share);
    if (scarce)
        return error_set(err, ENODEV, "%s",
                         explain_lack(devices, scarce) ?: "other jobs have the job's devices");
    GPtrArray *ids = g_ptr_array_new();
    hwloc_bitmap_t anchor = hwloc_bitmap_alloc();
    for (size_t i = 0; i < share->n_gres; i++) {
        g_autoptr(GPtrArray) idle = list_idle(devices, share->gres[i]);
        for (uint64_t left = share->gres[i]->count; left > 0 && idle->len > 0; left--) {
            const struct device *device =
                g_ptr_array_remove_index(idle, choose(idle, left, anchor));
            hwloc_bitmap_or(anchor, anchor, device->near);
            g_ptr_array_add(ids, g_strdup(device->id));
        }
    }
    hwloc_bitmap_free(anchor);
    g_ptr_array_add(ids, NULL);
    *out = (GStrv)g_ptr_array_free(ids, ids->len == 1);
    devices_retake(devices, *out);
    return 0;
}

void devices_retake(struct devices *devices, GStrv taken)
{
    for (char **id = taken; id && *id; id++)
        g_ptr_array_add(devices->held, xstrdup(*id));
}

void devices_release(struct devices *devices, GStrv taken)
{
    unsigned index = 0;
    for (char **id = taken; id && *id; id++)
        if (g_ptr_array_find_with_equal_func(devices->held, *id, g_str_equal, &index))
            g_ptr_array_remove_index_fast(devices->held, index);
}

static bool is_among(const struct device *device, GStrv taken)
{
    return taken && g_strv_contains((const char *const *)taken, device->id);
}

hwloc_bitmap_t devices_near_cpus(const struct devices *devices, GStrv taken)
{
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    for (unsigned i = 0; i < devices->list->len; i++) {
        const struct device *device = devices->list->pdata[i];
        if (is_among(device, taken))
            hwloc_bitmap_or(near, near, device->near);
    }
    if (hwloc_bitmap_iszero(near))
        hwloc_bitmap_free(take_pointer(&near));
    return near;
}

/* MIG instances have their GPU's number in common. */
static bool is_needed(const struct devices *devices, GStrv taken, struct device_number number)
{
    for (unsigned i = 0; taken && i < devices->list->len; i++)
        if (device_has_number(devices->list->pdata[i], number) &&
            is_among(devices->list->pdata[i], taken))
            return true;
    return false;
}

GArray *devices_forbidden(const struct devices *devices, GStrv taken)
{
    GArray *forbidden = g_array_new(false, false, sizeof(struct device_number));
    for (unsigned i = 0; i < devices->list->len; i++) {
        const struct device *device = devices->list->pdata[i];
        for (unsigned j = 0; j < device->number_count; j++)
            if (!is_needed(devices, taken, device->numbers[j]))
                g_array_append_val(forbidden, device->numbers[j]);
    }
    return forbidden;
}

static Gpu *describe_gpu(const struct device *device, unsigned index, const char *visible_as)
{
    g_autoptr(GArray) near = g_array_new(false, false, sizeof(uint32_t));
    for (int cpu = -1; (cpu = hwloc_bitmap_next(device->near, cpu)) >= 0;)
        g_array_append_val(near, cpu);
    Gpu gpu = GPU__INIT;
    gpu.visible_as = (char *)visible_as;
    gpu.index = index;
    gpu.type = device->type;
    gpu.near_cpus = (uint32_t *)near->data;
    gpu.n_near_cpus = near->len;
    return message_copy(&gpu);
}

/* CUDA numbers the GPUs that it can open from 0, and knows a MIG instance only by its UUID. */
void devices_describe(const struct devices *devices, GStrv taken, bool is_fenced, Lodging *lodging)
{
    lodging->n_gpus = 0;
    lodging->gpus = taken ? xcalloc(g_strv_length(taken), sizeof(Gpu *)) : NULL;
    for (unsigned i = 0, index = 0; taken && i < devices->list->len; i++) {
        const struct device *device = devices->list->pdata[i];
        if (is_gpu(device->name) && is_among(device, taken)) {
            autofree char *number = xasprintf("%zu", is_fenced ? lodging->n_gpus : index);
            lodging->gpus[lodging->n_gpus++] =
                describe_gpu(device, index, device->is_mig ? device->id : number);
        }
        index += is_gpu(device->name) || device->model;
    }
}

int devices_gauge(const struct devices *devices, GStrv taken, uint64_t *used_mib, struct error *err)
{
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    for (unsigned i = 0; i < devices->list->len; i++) {
        struct device *device = devices->list->pdata[i];
        if (!is_among(device, taken))
            continue;
        if (!device->model)
            return error_set(
                err, ENOTSUP,
                "it has the device %s, and only the state of NVIDIA's GPUs can be saved",
                device->id);
        if (device->is_mig)
            return error_set(err, ENOTSUP, "it has a MIG instance, which CUDA cannot save");
        g_ptr_array_add(gpus, device);
    }
    if (gpus->len < g_strv_length(taken))
        return error_set(err, ENODEV, "one of its devices is missing");
    return nvml_gauge_memory(devices->nvml, gpus, used_mib, err);
}

static bool shares_type_with_other_model(const struct devices *devices, const struct device *gpu)
{
    for (unsigned i = 0; i < devices->list->len; i++) {
        const struct device *other = devices->list->pdata[i];
        if (is_gpu(other->name) && g_strcmp0(other->type, gpu->type) == 0 &&
            g_strcmp0(other->model, gpu->model) != 0)
            return true;
    }
    return false;
}

GStrv devices_list_makes(const struct devices *devices, GStrv taken)
{
    GPtrArray *makes = g_ptr_array_new();
    for (unsigned i = 0; i < devices->list->len; i++) {
        const struct device *gpu = devices->list->pdata[i];
        if (!gpu->model || !is_gpu(gpu->name) ||
            (taken ? !is_among(gpu, taken) : shares_type_with_other_model(devices, gpu)))
            continue;
        g_autofree char *make = g_strjoin("/", gpu->type ?: "", gpu->model, gpu->driver, NULL);
        if (!g_ptr_array_find_with_equal_func(makes, make, g_str_equal, NULL))
            g_ptr_array_add(makes, g_steal_pointer(&make));
    }
    g_ptr_array_add(makes, NULL);
    return (GStrv)g_ptr_array_free(makes, false);
}
