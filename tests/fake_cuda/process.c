/* The calls of a program that uses a GPU. All its memory is on the first that it sees. */
#include "process.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static enum state state;
static int gpus[MAX_GPUS], gpu_count;
static int device_fds[MAX_GPUS + 1];
static size_t allocated;
static void *host_copy;
static bool has_managed_memory;

bool process_is_initialized(void)
{
    return gpu_count > 0;
}

static const char *memory_path(void)
{
    return machine_path("memory%d/%d", gpus[0], getpid());
}

static void open_devices(void)
{
    for (int i = 0; i < gpu_count; i++)
        device_fds[i] = open(machine_path("nvidia%d", gpus[i]), O_PATH | O_CLOEXEC);
    device_fds[gpu_count] = open(machine_path("nvidiactl"), O_PATH | O_CLOEXEC);
}

static int transfer(bool to_gpu, void *host, size_t size, size_t address)
{
    int fd = open(memory_path(), O_RDWR | O_CLOEXEC | (to_gpu ? O_CREAT : 0), 0600);
    ssize_t count =
        to_gpu ? pwrite(fd, host, size, (off_t)address) : pread(fd, host, size, (off_t)address);
    close(fd);
    return size == 0 || count == (ssize_t)size ? SUCCESS : INVALID_VALUE;
}

static int copy_out(void)
{
    if (has_managed_memory)
        return NOT_SUPPORTED;
    host_copy =
        mmap(NULL, allocated + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = transfer(false, host_copy, allocated, 0);
    unlink(memory_path());
    for (int i = 0; i <= gpu_count; i++)
        close(device_fds[i]);
    return result;
}

/* Returns -1 if there are pairs, and none for this GPU. */
static int counterpart(const struct request *request, int gpu)
{
    for (unsigned i = 0; i < request->pair_count; i++)
        if (request->pairs[i][0][0] == gpu)
            return request->pairs[i][1][0];
    return request->pair_count ? -1 : gpu;
}

static int copy_in(const struct request *request)
{
    for (int i = 0; i < gpu_count; i++)
        if (counterpart(request, gpus[i]) < 0 || !machine_allows(counterpart(request, gpus[i])))
            return INVALID_VALUE;
    for (int i = 0; i < gpu_count; i++)
        gpus[i] = counterpart(request, gpus[i]);
    open_devices();
    int result = transfer(true, host_copy, allocated, 0);
    munmap(host_copy, allocated + 1);
    return result;
}

static int take_step(const struct request *request)
{
    static const struct {
        const char *name;
        enum state from, to;
        int refusal;
    } steps[] = {
        [LOCK] = { "lock", RUNNING, LOCKED, NOT_READY },
        [CHECKPOINT] = { "checkpoint", LOCKED, CHECKPOINTED, NOT_SUPPORTED },
        [RESTORE] = { "restore", CHECKPOINTED, LOCKED, NOT_SUPPORTED },
        [UNLOCK] = { "unlock", LOCKED, RUNNING, NOT_SUPPORTED },
    };
    enum step step = request->step;
    int result = SUCCESS;
    while (access(machine_path("hold-%s", steps[step].name), F_OK) == 0)
        usleep(5000);
    if (access(machine_path("break-%s", steps[step].name), F_OK) == 0)
        state = FAILED;
    if (state != steps[step].from)
        result = ILLEGAL_STATE;
    else if (access(machine_path("refuse-%s", steps[step].name), F_OK) == 0)
        result = steps[step].refusal;
    else if (step == CHECKPOINT || step == RESTORE)
        result = step == CHECKPOINT ? copy_out() : copy_in(request);
    if (result == SUCCESS)
        state = steps[step].to;
    int log_fd = open(machine_path("log"), O_WRONLY | O_APPEND | O_CLOEXEC);
    dprintf(log_fd, "%s%s@%d\n", result == SUCCESS ? "" : "!", steps[step].name, gpus[0]);
    close(log_fd);
    return result;
}

static void *serve(void *unused)
{
    for (struct request request; read(REQUEST_FD, &request, sizeof request) > 0;) {
        pthread_mutex_lock(&mutex);
        struct answer answer = { .result = request.step == GET_STATE ? 0 : take_step(&request) };
        answer.state = state;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
        if (write(ANSWER_FD, &answer, sizeof answer) < 0)
            break;
    }
    return NULL;
}

int cuInit(unsigned flags)
{
    if (gpu_count > 0)
        return SUCCESS;
    for (int gpu = 0; gpu < machine_gpu_count(); gpu++)
        if (machine_allows(gpu))
            gpus[gpu_count++] = gpu;
    int requests[2], answers[2];
    if (gpu_count == 0 || pipe2(requests, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0)
        return NO_DEVICE;
    open_devices();
    dup3(requests[0], REQUEST_FD, O_CLOEXEC);
    dup3(answers[1], ANSWER_FD, O_CLOEXEC);
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_setname_np(thread, RESTORE_THREAD_NAME);
    return SUCCESS;
}

static __attribute__((destructor)) void free_memory(void)
{
    if (allocated)
        unlink(memory_path());
}

int cuDeviceGetCount(int *count)
{
    *count = gpu_count;
    return gpu_count ? SUCCESS : NOT_INITIALIZED;
}

int cuDeviceGet(int *gpu, int index)
{
    *gpu = gpus[index];
    return SUCCESS;
}

/* Waits while the process is locked. */
static int use_gpu(bool to_gpu, void *host, size_t size, size_t address)
{
    pthread_mutex_lock(&mutex);
    while (state == LOCKED || state == CHECKPOINTED)
        pthread_cond_wait(&changed, &mutex);
    int result = state == FAILED ? ILLEGAL_STATE : transfer(to_gpu, host, size, address);
    if (address + size > allocated)
        allocated = address + size;
    pthread_mutex_unlock(&mutex);
    return result;
}

int cuMemAlloc_v2(size_t *address, size_t size)
{
    *address = allocated;
    return use_gpu(true, "", 1, allocated + size - 1);
}

int cuMemAllocManaged(size_t *address, size_t size, unsigned flags)
{
    has_managed_memory = true;
    return cuMemAlloc_v2(address, size);
}

int cuMemcpyHtoD_v2(size_t address, void *host, size_t size)
{
    return use_gpu(true, host, size, address);
}

int cuMemcpyDtoH_v2(void *host, size_t address, size_t size)
{
    return use_gpu(false, host, size, address);
}
