/* The calls of NVIDIA's driver that save and resume a process, as CUDA 13 declares them. The
 * library comes with the driver, and so is loaded when it is needed. */
#pragma once

#include <stdint.h>

#include "common/error.h"

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_NOT_SUPPORTED = 801,
    CUDA_UUID_BYTES = 16,
};

enum cuda_state {
    CUDA_RUNNING,
    CUDA_LOCKED,
    CUDA_CHECKPOINTED,
    CUDA_FAILED
};

struct cuda_lock_options {
    unsigned timeout_ms;
    unsigned reserved;
    uint64_t more_reserved[7];
};

struct cuda_gpu_pair {
    uint8_t old_uuid[CUDA_UUID_BYTES], new_uuid[CUDA_UUID_BYTES];
};

struct cuda_restore_options {
    struct cuda_gpu_pair *pairs;
    unsigned pair_count;
    unsigned reserved;
    uint64_t more_reserved[6];
};

struct cuda_no_options {
    uint64_t reserved[8];
};

/* Each call returns CUDA_SUCCESS or the driver's number for an error. */
struct cuda_driver {
    int (*count)(int *count);
    int (*by_index)(int *gpu, int index);
    int (*uuid)(uint8_t uuid[CUDA_UUID_BYTES], int gpu);
    int (*name)(char *text, int size, int gpu);
    int (*restore_thread)(int pid, int *tid);
    int (*state)(int pid, enum cuda_state *state);
    int (*lock)(int pid, struct cuda_lock_options *options);
    int (*checkpoint)(int pid, struct cuda_no_options *options);
    int (*restore)(int pid, struct cuda_restore_options *options);
    int (*unlock)(int pid, struct cuda_no_options *options);
    int (*error_string)(int result, const char **text);
};

/* Refuses a driver that could not resume a process on other GPUs. */
int cuda_driver_open(struct cuda_driver *driver, struct error *err);

const char *cuda_driver_explain(const struct cuda_driver *driver, int result);
