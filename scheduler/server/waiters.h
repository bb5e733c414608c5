/* Commands that wait for a submission to end. */
#pragma once

#include "scheduler/server/server.h"

struct waiters *waiters_new(struct server *server);

/* Answers those that wait for it, after the next commit. */
void waiters_wake(struct waiters *waiters, uint32_t submission);
