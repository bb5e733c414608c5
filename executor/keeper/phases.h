/* The steps between an attempt's phases that all parts of its keeper take. */
#pragma once

#include "executor/keeper/custody.h"

/* Takes the descriptor, which may be -1. A patience of -1 has no end. */
void enter_phase(struct custody *custody, enum phase phase, int report_fd, int64_t patience_ms);

/* After this long, a dump or a restore has hung, or been stopped by its user. */
int64_t criu_patience_ms(const struct custody *custody);

void signal_all(int signal);
void signal_job(const struct custody *custody, int signal, SignalTarget target);

/* Only stops and starts its processes. */
void set_frozen(const struct custody *custody, bool frozen);

/* These also stop and start the clock of its time limit. */
void freeze(struct custody *custody, enum phase phase, int64_t patience_ms);
void thaw(struct custody *custody);

/* Copies the finding, and freezes it until there is an answer. */
void await_answer(struct custody *custody, const Finding *finding);

/* SIGTERM now, and SIGKILL after KillWait. */
void stop(struct custody *custody, AttemptEnd__Outcome outcome);

/* A job that has lost its script, or would have to stop anyway, has no state worth saving. */
bool allows_warning(const Order *order);

/* For a job that an owner has displaced: its warning, its grace time, and then stop(). */
void evict(struct custody *custody, const Order *order);

/* Its CPUs are the owner's already, so it gets only what the owner leaves idle. */
void give_way(const struct custody *custody);
