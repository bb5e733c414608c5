/* sublet-cuda: has the driver move the GPU state of a job's processes into their memory, or back.
 * It is a program apart because the keeper is static. It runs as the job's user and inside the
 * job's fence, so it sees the GPUs that the job does. */
#include <string.h>

#include "checkpoint/cuda.pb-c.h"
#include "checkpoint/gpu/cuda_driver.h"
#include "checkpoint/process/process_stat.h"
#include "common/message.h"

enum {
    LOCK_PATIENCE_S = 10, /* For work that is already on a GPU. */
    MODEL_BYTES = 256,
};

static struct cuda_driver driver;

static int list_gpus(CudaAnswer *answer, struct error *err)
{
    int count = 0;
    int result = driver.count(&count);
    answer->gpus = xcalloc((size_t)count + 1, sizeof(CudaGpu *));
    for (int i = 0, handle = 0; i < count && result == CUDA_SUCCESS; i++) {
        uint8_t uuid[CUDA_UUID_BYTES] = { 0 };
        char model[MODEL_BYTES] = "";
        result = driver.by_index(&handle, i)
                     ?: driver.uuid(uuid, handle) ?: driver.name(model, sizeof model, handle);
        CudaGpu gpu = CUDA_GPU__INIT;
        gpu.uuid = (ProtobufCBinaryData){ sizeof uuid, uuid };
        gpu.model = model;
        answer->gpus[answer->n_gpus++] = message_copy(&gpu);
    }
    if (result != CUDA_SUCCESS)
        return error_set(err, EIO, "CUDA cannot list its GPUs: %s",
                         cuda_driver_explain(&driver, result));
    return 0;
}

static enum cuda_state state_of(int pid)
{
    enum cuda_state state = CUDA_FAILED;
    return driver.state(pid, &state) == CUDA_SUCCESS ? state : CUDA_FAILED;
}

static bool has_ended(int pid)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) < 0 || stat.state == 'Z';
}

/* Brings the processes back to work from wherever they have got to. None runs before all can. The
 * job runs meanwhile, and may end some of them. */
static int bring_back(const int32_t *pids, size_t count, struct cuda_restore_options options,
                      struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        enum cuda_state state = state_of(pids[i]);
        if (state == CUDA_FAILED && !has_ended(pids[i]))
            return error_set(err, EIO, "process %d has lost its GPU state", pids[i]);
        int result = state == CUDA_CHECKPOINTED ? driver.restore(pids[i], &options) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS)
            return error_set(err, EIO, "CUDA cannot give process %d its GPU state back: %s",
                             pids[i], cuda_driver_explain(&driver, result));
    }
    for (size_t i = 0; i < count; i++) {
        int result = driver.unlock(pids[i], &(struct cuda_no_options){ 0 });
        /* One that has no state any more may have finished before it could answer. */
        if (result != CUDA_SUCCESS &&
            driver.state(pids[i], &(enum cuda_state){ 0 }) == CUDA_SUCCESS)
            return error_set(err, EIO, "CUDA cannot unlock process %d: %s", pids[i],
                             cuda_driver_explain(&driver, result));
    }
    return 0;
}

static int lock(int pid, struct error *err)
{
    int result =
        driver.lock(pid, &(struct cuda_lock_options){ .timeout_ms = LOCK_PATIENCE_S * 1000 });
    if (result == CUDA_ERROR_NOT_READY)
        return error_set(err, ETIMEDOUT, "the GPU work of process %d did not pause within %d s",
                         pid, LOCK_PATIENCE_S);
    /* It may be starting or ending. */
    if (result != CUDA_SUCCESS)
        return error_set(err, result == CUDA_ERROR_NOT_SUPPORTED ? ENOTSUP : EAGAIN,
                         "CUDA cannot lock process %d: %s", pid,
                         cuda_driver_explain(&driver, result));
    return 0;
}

static int copy_out(int pid, struct error *err)
{
    int result = driver.checkpoint(pid, &(struct cuda_no_options){ 0 });
    if (result == CUDA_SUCCESS)
        return 0;
    return error_set(
        err, ENOTSUP, "CUDA cannot save process %d: %s%s", pid,
        cuda_driver_explain(&driver, result),
        result == CUDA_ERROR_NOT_SUPPORTED ? ", as with managed memory, IPC memory or MPS" : "");
}

static int save(const CudaState *state, struct error *err)
{
    for (size_t i = 0; i < state->n_pids; i++)
        if (driver.restore_thread(state->pids[i], &(int){ 0 }) != CUDA_SUCCESS)
            return error_set(err, EAGAIN,
                             "process %d uses a GPU other than through CUDA, as nvidia-smi does",
                             state->pids[i]);
    size_t locked = 0, copied = 0;
    while (locked < state->n_pids && lock(state->pids[locked], err) == 0)
        locked++;
    while (locked == state->n_pids && copied < locked && copy_out(state->pids[copied], err) == 0)
        copied++;
    if (copied == state->n_pids)
        return 0;
    for (size_t i = 0; locked == state->n_pids && i < locked; i++)
        if (has_ended(state->pids[i]))
            return error_set(err, ENOTRECOVERABLE,
                             "process %d died while its GPU memory was copied", state->pids[i]);
    struct error cause = *err;
    if (bring_back(state->pids, locked, (struct cuda_restore_options){ 0 }, err) == 0)
        return -cause.code;
    err->code = ENOTRECOVERABLE;
    return error_prefix(err, "%s", cause.message);
}

static int resume(const CudaState *state, const CudaAnswer *here, struct error *err)
{
    if (here->n_gpus != state->n_gpus)
        return error_set(err, ENODEV, "it had %zu GPUs, and now has %zu", state->n_gpus,
                         here->n_gpus);
    autofree struct cuda_gpu_pair *pairs = xcalloc(state->n_gpus + 1, sizeof *pairs);
    struct cuda_restore_options options = { 0 };
    for (size_t i = 0; i < state->n_gpus; i++) {
        const CudaGpu *old = state->gpus[i], *new = here->gpus[i];
        if (strcmp(old->model, new->model) != 0 || old->uuid.len != CUDA_UUID_BYTES)
            return error_set(err, ENODEV, "the model of its GPU %zu was %s, and is now %s", i,
                             old->model, new->model);
        memcpy(pairs[i].old_uuid, old->uuid.data, CUDA_UUID_BYTES);
        memcpy(pairs[i].new_uuid, new->uuid.data, CUDA_UUID_BYTES);
        /* If any has changed, the driver wants to hear of all. */
        if (memcmp(pairs[i].old_uuid, pairs[i].new_uuid, CUDA_UUID_BYTES) != 0)
            options = (struct cuda_restore_options){ .pairs = pairs,
                                                     .pair_count = (unsigned)state->n_gpus };
    }
    return bring_back(state->pids, state->n_pids, options, err);
}

int main(void)
{
    const CudaRequest *request = message_receive(STDIN_FILENO, &cuda_request__descriptor);
    if (!request) {
        fputs("sublet-cuda: only a keeper runs this\n", stderr);
        return 2;
    }
    static CudaAnswer answer = CUDA_ANSWER__INIT;
    static struct error err;
    if (cuda_driver_open(&driver, &err) < 0 || list_gpus(&answer, &err) < 0 ||
        (request->saves ? save(request->state, &err) : resume(request->state, &answer, &err)) < 0) {
        MESSAGE_SET(&answer, code, err.code);
        answer.message = err.message;
    }
    return message_send(STDIN_FILENO, &answer) < 0;
}
