#include "checkpoint/gpu/cuda.h"

#include <fcntl.h>

#include "checkpoint/user_rights.h"
#include "common/message.h"

void cuda_become_helper(const struct checkpoint_setup *setup, int socket_fd)
{
    char *variables[] = { "CUDA_DEVICE_ORDER=PCI_BUS_ID", NULL };
    struct error err;
    int nowhere_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (user_rights_assume(setup->user, NULL, 0, &err) == 0) {
        dup2(socket_fd, STDIN_FILENO);
        dup2(nowhere_fd, STDOUT_FILENO);
        dup2(nowhere_fd, STDERR_FILENO);
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
        execveat(setup->tools_fd, "sublet-cuda", (char *[]){ "sublet-cuda", NULL }, variables, 0);
        error_from_errno(&err, "cannot run sublet-cuda");
    }
    CudaAnswer answer = CUDA_ANSWER__INIT;
    MESSAGE_SET(&answer, code, err.code);
    answer.message = err.message;
    message_send(socket_fd, &answer);
    _exit(1);
}

/* The answer is the user's word, and decides only what becomes of that user's job. */
static CudaAnswer *ask(int socket_fd, bool saves, const CudaState *state, struct error *err)
{
    CudaRequest request = CUDA_REQUEST__INIT;
    request.saves = saves;
    request.state = (CudaState *)state;
    message_send(socket_fd, &request);
    automessage CudaAnswer *answer = message_receive(socket_fd, &cuda_answer__descriptor);
    if (!answer)
        error_set(err, ENOTRECOVERABLE, "the process that called the CUDA driver was killed");
    else if (answer->message)
        error_set(err, answer->code > 0 ? answer->code : EIO, "%s", answer->message);
    else
        return take_pointer(&answer);
    return NULL;
}

int cuda_save(int socket_fd, CudaState *state, struct error *err)
{
    automessage CudaAnswer *answer = ask(socket_fd, true, state, err);
    if (!answer)
        return -err->code;
    state->n_gpus = answer->n_gpus;
    state->gpus = take_pointer(&answer->gpus);
    answer->n_gpus = 0;
    return 0;
}

int cuda_resume(int socket_fd, const CudaState *state, struct error *err)
{
    automessage CudaAnswer *answer = ask(socket_fd, false, state, err);
    return answer ? 0 : -err->code;
}
