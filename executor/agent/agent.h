/* How a keeper deals with the agent: `agent SHELL [SCRIPT ARGUMENT...]`
 *
 * SHELL is the user's login shell if the job wants its login variables, and otherwise empty. The
 * agent ends as the script does, with the same exit code or by the same signal. One without a
 * script ends when its job is released, or when it is stopped. It has no link to the
 * keeper, so nothing of its own leads out of the job, and it can be dumped at any moment. */
#pragma once

#include <signal.h>

/* With a SHELL: the folder of Sublet's commands, for a login PATH that lacks it. The script does
 * not get this variable. */
#define AGENT_COMMANDS_VARIABLE "SUBLET_COMMANDS"

/* Gets one NUL just before the job's work begins, or else a sentence on why it will not. */
enum {
    AGENT_START_FD = 3
};

/* These are queued to the agent, with the number of the signal to pass on as their value. */
#define AGENT_SIGNAL_SCRIPT SIGRTMIN
#define AGENT_SIGNAL_STEPS (SIGRTMIN + 1)

/* Queued before the job's processes get SIGTERM. The agent then ends only with the last of them, so
 * that they have their time to save even if the script's shell dies at once. */
#define AGENT_SIGNAL_STOP (SIGRTMIN + 2)
