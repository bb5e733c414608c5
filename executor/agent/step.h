/* The tasks of one step on this node. */
#pragma once

#include "executor/agent/callers.h"
#include "executor/agent/usage.h"

/* Takes the message, starts the tasks, and sets caller->step. */
int step_start(struct caller *caller, RunTasks *run, struct error *err);

/* Kills what is left of it. Accepts NULL. */
void step_free(struct step *step);

uint32_t step_id(const struct step *step);
void step_report_usage(const struct step *step, const struct census *census, Survey *survey);
bool step_is_running(const struct step *step);

/* Returns false if the process is not one of its tasks. */
bool step_reap(struct step *step, pid_t pid, int wait_status, const struct rusage *usage);

void step_signal(const struct step *step, int signal);
void step_feed(struct step *step, ProtobufCBinaryData input);
void step_resume_output(struct step *step);
void step_resize(const struct step *step, const WindowSize *size);
void step_deliver(struct step *step, const Exchange *gathered);

/* A shell on a terminal ignores SIGTERM, but ends when it is hung up on. */
void step_hang_up(const struct step *step);
