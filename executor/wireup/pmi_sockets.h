/* Carries PMI-1 over the tasks' sockets. */
#pragma once

#include <event2/event.h>

#include "executor/wireup/pmi.h"

/* Serves a socket for each of the node's tasks, from first_fd on, for as long as the process lives.
 */
struct pmi *pmi_sockets_serve(struct event_base *loop, int first_fd, const WireupStart *step,
                              struct roster *roster, const struct outlet *outlet);
