/* The GPU state of a job's processes, which the driver moves into their memory for a dump and back
 * after a restore. They must be running meanwhile, since a thread of their own does the work; only
 * their calls of CUDA wait. */
#pragma once

#include "checkpoint/checkpoint.h"

/* Turns the caller, a new process in the job's cgroups, into the program that the next two talk to
 * through the other end of this socket. That answers once, and ends. */
_Noreturn void cuda_become_helper(const struct checkpoint_setup *setup, int socket_fd);

/* Adds the GPUs to the state. After a failure the processes work as before, unless it is
 * -ENOTRECOVERABLE. */
int cuda_save(int socket_fd, CudaState *state, struct error *err);

/* On the GPUs that the job has now. After a failure the processes cannot go on. */
int cuda_resume(int socket_fd, const CudaState *state, struct error *err);
