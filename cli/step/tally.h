/* How the tasks of a step have ended. */
#pragma once

#include "cli/step/writer.h"
#include "common/wire/step.pb-c.h"

struct task_end {
    bool has_ended;
    bool is_reported;
    int wait_status;
};

struct tally {
    struct task_end *tasks; /* By rank. */
    uint32_t ended;
    int worst;      /* The wait status with the highest exit code. */
    bool saw_death; /* A task, or the last command of its shell, died by a signal. */
    Usage usage;
};

/* As a shell gives it: 128 plus the signal for a process that was killed. */
int exit_code_of(int wait_status);

struct tally tally_new(uint32_t tasks);
void tally_clear(struct tally *tally);
void tally_add(struct tally *tally, const TaskExit *exit);

/* Says which of a node's tasks have failed since the last call, in a line for each way to fail. */
void tally_report(struct tally *tally, const StepNode *node, const char *name,
                  struct writer *writer);
