#include "executor/node/lodging.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/message.h"
#include "executor/node/cgroups.h"
#include "executor/node/cpus.h"
#include "executor/node/devices.h"

enum {
    MAX_STEP_RECORD_BYTES = 4 << 20
}; /* About 50,000 steps. */

ProtobufCBinaryData lodging_pack(const struct node *node, const Launch *launch, const GArray *cpus,
                                 GStrv devices)
{
    Lodging outline = LODGING__INIT;
    outline.allocation = launch->allocation;
    outline.share = launch->share;
    outline.wireup_program = node->wireup_program;
    automessage Lodging *lodging = message_copy(&outline);
    cpus_describe(node->cpus, cpus, lodging);
    devices_describe(node->devices, devices, cgroups_can_fence(node->cgroups), lodging);
    return message_pack(lodging);
}

GArray *lodging_renew_cpus(const struct node *node, const char *files, struct error *err)
{
    autofree char *path = g_build_filename(files, FILES_LODGING, NULL);
    automessage Lodging *lodging = message_load(AT_FDCWD, path, &lodging__descriptor, err);
    if (!lodging)
        return NULL;
    hwloc_bitmap_t former = hwloc_bitmap_alloc();
    for (size_t i = 0; i < lodging->n_cpus; i++) {
        hwloc_bitmap_set(former, lodging->cpus[i]->number);
        message_free(lodging->cpus[i]);
    }
    free(take_pointer(&lodging->cpus));
    free(take_pointer(&lodging->cores_on_socket));
    unsigned count = (unsigned)lodging->n_cpus;
    lodging->n_cpus = lodging->n_cores_on_socket = 0;
    GArray *cpus = cpus_take_near(node->cpus, count, former);
    hwloc_bitmap_free(former);

    cpus_describe(node->cpus, cpus, lodging);
    if (message_save(AT_FDCWD, path, lodging, err) == 0)
        chmod(path, 0444);
    return cpus;
}

void lodging_collect_steps(const char *files, AttemptEnd *end)
{
    autofree char *path = g_build_filename(files, FILES_RUN, RUN_STEPS, NULL);
    autoclose int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    size_t size = MIN((size_t)status.st_size, MAX_STEP_RECORD_BYTES);
    autofree uint8_t *data = xreallocarray(NULL, size, 1);
    if (fd_read_exactly(fd, data, size) < 0)
        return;
    GPtrArray *steps = g_ptr_array_new();
    for (size_t at = 0, length; size - at >= FRAME_HEADER_BYTES; at += length) {
        length = frame_length(data + at);
        at += FRAME_HEADER_BYTES;
        StepRecord *step = length <= size - at
                               ? message_unpack(&step_record__descriptor, data + at, length)
                               : NULL;
        if (!step)
            break;
        g_ptr_array_add(steps, step);
    }
    end->n_steps = steps->len;
    end->steps = (StepRecord **)g_ptr_array_free(steps, false);
}
