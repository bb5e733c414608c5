/* The calls of a program that checkpoints others. Their options are 64 bytes, zero where reserved.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"

enum {
    OPTION_BYTES = 64,
    NAME_BYTES = 64
};

static bool read_line(const char *path, char line[NAME_BYTES])
{
    FILE *file = fopen(path, "re");
    bool has_line = file && fgets(line, NAME_BYTES, file);
    return file && fclose(file) == 0 && has_line;
}

int cuDriverGetVersion(int *version)
{
    char line[NAME_BYTES];
    *version = read_line(machine_path("version"), line) ? (int)strtol(line, NULL, 10) : 13000;
    return SUCCESS;
}

int cuGetErrorString(int result, const char **text)
{
    *text = result == NOT_SUPPORTED   ? "operation not supported"
            : result == INVALID_VALUE ? "invalid argument"
            : result == NO_DEVICE     ? "no CUDA-capable device is detected"
                                      : "the operation cannot be performed in the present state";
    return SUCCESS;
}

int cuDeviceGetUuid_v2(uint8_t *uuid, int gpu)
{
    memset(uuid, gpu, UUID_BYTES);
    return SUCCESS;
}

int cuDeviceGetName(char *text, int size, int gpu)
{
    machine_model(gpu, text, (unsigned)size);
    return SUCCESS;
}

int cuCheckpointProcessGetRestoreThreadId(int pid, int *tid)
{
    char text[NAME_BYTES];
    snprintf(text, sizeof text, "/proc/%d/task/*/comm", pid);
    glob_t names = { 0 };
    glob(text, 0, NULL, &names);
    *tid = 0;
    for (size_t i = 0; i < names.gl_pathc; i++)
        if (read_line(names.gl_pathv[i], text) && strcmp(text, RESTORE_THREAD_NAME "\n") == 0)
            *tid = (int)strtol(strstr(names.gl_pathv[i], "task/") + strlen("task/"), NULL, 10);
    globfree(&names);
    return *tid ? SUCCESS : NOT_INITIALIZED;
}

static int open_pipe(int pid, int fd, int flags)
{
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return open(path, flags | O_CLOEXEC);
}

static struct answer ask(int pid, struct request request, const uint8_t *options, size_t used)
{
    struct answer answer = { INVALID_VALUE, FAILED };
    for (size_t i = used; options && i < OPTION_BYTES; i++)
        if (options[i])
            return answer;
    if (cuCheckpointProcessGetRestoreThreadId(pid, &(int){ 0 }) != SUCCESS)
        return (struct answer){ NOT_INITIALIZED, FAILED };
    int request_fd = open_pipe(pid, REQUEST_FD, O_WRONLY);
    int answer_fd = open_pipe(pid, ANSWER_FD, O_RDONLY);
    if (write(request_fd, &request, sizeof request) < 0 ||
        read(answer_fd, &answer, sizeof answer) <= 0)
        answer.result = ILLEGAL_STATE;
    close(request_fd);
    close(answer_fd);
    return answer;
}

int cuCheckpointProcessGetState(int pid, enum state *state)
{
    struct answer answer = ask(pid, (struct request){ .step = GET_STATE }, NULL, 0);
    *state = answer.state;
    return answer.result;
}

int cuCheckpointProcessLock(int pid, const uint8_t *options)
{
    return ask(pid, (struct request){ .step = LOCK }, options, sizeof(unsigned)).result;
}

int cuCheckpointProcessCheckpoint(int pid, const uint8_t *options)
{
    return ask(pid, (struct request){ .step = CHECKPOINT }, options, 0).result;
}

int cuCheckpointProcessRestore(int pid, const uint8_t *options)
{
    struct request request = { .step = RESTORE };
    const void *pairs = NULL;
    if (options) {
        memcpy(&pairs, options, sizeof pairs);
        memcpy(&request.pair_count, options + sizeof pairs, sizeof request.pair_count);
    }
    if (!process_is_initialized() || request.pair_count > MAX_GPUS)
        return NOT_INITIALIZED;
    if (pairs)
        memcpy(request.pairs, pairs, request.pair_count * sizeof request.pairs[0]);
    return ask(pid, request, options, sizeof pairs + sizeof request.pair_count).result;
}

int cuCheckpointProcessUnlock(int pid, const uint8_t *options)
{
    return ask(pid, (struct request){ .step = UNLOCK }, options, 0).result;
}
