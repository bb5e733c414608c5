/* A plugin of CRIU's that leaves the descriptors of NVIDIA's drivers out of an image, and gives
 * /dev/null in their place. The examination has let only those pass that a process cannot use. */
#include <criu/criu-plugin.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "../gpu/gpu_device.h"

#define MARK_NAME "gpu-file-%d" /* An empty file in the image, for each that is left out. */

enum {
    NAME_BYTES = 32
};

static int leave_out(int fd, int id)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    if (!leads_to_gpu_device(name))
        return -ENOTSUP;
    snprintf(name, sizeof name, MARK_NAME, id);
    return mknodat(criu_get_image_dir(), name, S_IFREG | S_IRUSR | S_IWUSR, 0);
}

static int supply(int id)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, MARK_NAME, id);
    return faccessat(criu_get_image_dir(), name, F_OK, 0) == 0 ? open("/dev/null", O_RDWR)
                                                               : -ENOTSUP;
}

cr_plugin_desc_t CR_PLUGIN_DESC = {
    .name = "sublet-gpus",
    .version = CRIU_PLUGIN_VERSION,
    .max_hooks = CR_PLUGIN_HOOK__MAX,
    .hooks = { [CR_PLUGIN_HOOK__DUMP_EXT_FILE] = __extension__(void *) leave_out,
               [CR_PLUGIN_HOOK__RESTORE_EXT_FILE] = __extension__(void *) supply },
};
