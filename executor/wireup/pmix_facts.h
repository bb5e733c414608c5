/* What libpmix is told about its own server, and about the step that it serves. */
#pragma once

#include <pmix_server.h>

#include "common/error.h"
#include "common/wire/step.pb-c.h"

/* Starts libpmix's server, and registers the step and this node's ranks with it. */
int pmix_facts_announce(const WireupStart *step, pmix_server_module_t *host, struct error *err);
