/* How a keeper deals with the agent: `agent SHELL SCRIPT ARGUMENT...`
 *
 * SHELL is the user's login shell if the job wants its login variables, and otherwise empty. The
 * agent ends as the script does, with the same exit code or by the same signal. It keeps nothing
 * open that leads out of the job, so it can be dumped at any moment. */
#pragma once

#include <signal.h>

/* Gets one NUL just before the script runs, or else a sentence on why it will not. */
enum {
    AGENT_START_FD = 3
};

/* Queued to the agent, with the number of a signal for the script as its value. */
#define AGENT_RELAY_SIGNAL SIGRTMIN
