/* What the agent of a job's first node does besides: it gives steps their layouts, keeps their
 * records, and ties an interactive job to the command that holds it. */
#pragma once

#include "executor/agent/callers.h"

/* Ends the job unless a command comes to hold it in good time. */
void head_await_holder(struct event_base *loop);
int head_hold(struct caller *caller, struct error *err);

/* Takes the request. The caller is answered now, or when other steps have made room. */
int head_open_step(struct caller *caller, StepRequest *request, struct error *err);

/* Does nothing for a caller without a step. record is NULL if the caller has vanished. */
void head_close_step(struct caller *caller, const StepRecord *record);

/* For a caller with a layout: its step, as if it were killed now. The caller frees it. */
StepRecord *head_describe_step(const struct caller *caller, const JobStatus *status);
