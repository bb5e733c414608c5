/* As in the real driver, a thread of the CUDA process itself takes it through the steps of a
 * checkpoint, so they hang while it is frozen. Others reach that thread through two of its pipes.
 */
#pragma once

#include "machine.h"

#define RESTORE_THREAD_NAME "cuda-restore"

enum {
    REQUEST_FD = 500,
    ANSWER_FD = 501
};

enum state {
    RUNNING,
    LOCKED,
    CHECKPOINTED,
    FAILED
};

struct request {
    enum step {
        GET_STATE,
        LOCK,
        CHECKPOINT,
        RESTORE,
        UNLOCK
    } step;
    unsigned pair_count;
    uint8_t pairs[MAX_GPUS][2][UUID_BYTES]; /* A UUID's first byte is the GPU's index. */
};

struct answer {
    int result;
    enum state state;
};

bool process_is_initialized(void);
