/* The job that this agent belongs to. */
#pragma once

#include "common/error.h"
#include "common/wire/step.pb-c.h"

const char *job_mount(void);

/* What the job has on this node now, which changes when it moves. The caller frees it. */
Lodging *job_read_lodging(struct error *err);

/* Ends the agent as a process with this wait status would, and so the job's part on this node. */
_Noreturn void job_end(int wait_status);

/* For a child, before it runs a program: the agent blocks every signal. */
void unblock_signals(void);
