/* Taking in submissions: once each, however often a command sends one. */
#pragma once

#include "scheduler/server/server.h"

/* Recalls from the store the tokens that commands may still send again. */
struct submissions *submissions_new(struct server *server);
