#include "checkpoint/gpu/cuda_driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

enum {
    FIRST_VERSION_THAT_MOVES = 13000 /* Of CUDA; it came with driver 580. */
};

#define BIND(pointer, symbol) (((pointer) = (__typeof__(pointer))dlsym(library, symbol)) != NULL)

int cuda_driver_open(struct cuda_driver *driver, struct error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*get_version)(int *version) = NULL;
    int (*init)(unsigned flags) = NULL;
    int version = 0;
    if (!library || !BIND(get_version, "cuDriverGetVersion"))
        return error_set(err, ENOTSUP, "cannot load the CUDA driver: %s", dlerror());
    if (get_version(&version) != CUDA_SUCCESS || version < FIRST_VERSION_THAT_MOVES)
        return error_set(err, ENOTSUP,
                         "the node's driver is for CUDA %d.%d, and saving a GPU takes 13.0 "
                         "(driver 580) or later",
                         version / 1000, version % 1000 / 10);
    if (!BIND(init, "cuInit") || !BIND(driver->error_string, "cuGetErrorString") ||
        !BIND(driver->count, "cuDeviceGetCount") || !BIND(driver->by_index, "cuDeviceGet") ||
        !BIND(driver->uuid, "cuDeviceGetUuid_v2") || !BIND(driver->name, "cuDeviceGetName") ||
        !BIND(driver->restore_thread, "cuCheckpointProcessGetRestoreThreadId") ||
        !BIND(driver->state, "cuCheckpointProcessGetState") ||
        !BIND(driver->lock, "cuCheckpointProcessLock") ||
        !BIND(driver->checkpoint, "cuCheckpointProcessCheckpoint") ||
        !BIND(driver->restore, "cuCheckpointProcessRestore") ||
        !BIND(driver->unlock, "cuCheckpointProcessUnlock"))
        return error_set(err, ENOTSUP, "the CUDA driver lacks a call: %s", dlerror());
    int result = init(0);
    if (result != CUDA_SUCCESS)
        return error_set(err, EIO, "cannot start CUDA: %s", cuda_driver_explain(driver, result));
    return 0;
}

const char *cuda_driver_explain(const struct cuda_driver *driver, int result)
{
    const char *text = NULL;
    return driver->error_string(result, &text) == CUDA_SUCCESS && text ? text : "unknown error";
}
