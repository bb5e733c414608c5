/* Asks the scheduler to drain, evacuate, give up or resume nodes. */
#pragma once

#include "common/error.h"
#include "common/wire/client.pb-c.h"

/* The host list that a user means by a host list or ALL. The caller frees *out. */
int nodes_meant(const char *text, char **out, struct error *err);

/* The reason may be NULL. */
int node_control(ControlNodes__Action action, const char *nodes, const char *reason,
                 struct error *err);
