/* Stands in for libcuda and libnvidia-ml, and keeps to the states and calls that CUDA 13 documents.
 * The machine is the folder in which the library lies, and which a test fills:
 *
 *   nvidiactl, nvidia0 ...   device files with no driver behind them, which a fence still covers
 *   model0 ...               each GPU's name
 *   memory0/ ...             each GPU's memory, as a file for each process
 *   log                      a line for each step of a checkpoint
 *   version                  of CUDA, if not 13000
 *   refuse-STEP              makes "lock", "checkpoint" or "restore" fail and change nothing
 *   break-STEP               makes it fail for good
 *   hold-STEP                makes it wait until the file is gone */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    ILLEGAL_STATE = 401,
    NOT_READY = 600,
    NOT_SUPPORTED = 801,

    MAX_GPUS = 8,
    FIRST_MINOR = 200, /* Clear of real GPUs. */
    UUID_BYTES = 16,
};

/* The result lasts until this thread's next call. */
const char *machine_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

int machine_gpu_count(void);
void machine_model(int gpu, char *text, unsigned size);

/* Whether this process's fence lets it open the GPU. */
bool machine_allows(int gpu);
