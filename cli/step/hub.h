/* Gathers what the MPI servers of a step's nodes contribute, as step.proto's Exchange says. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/wire/step.pb-c.h"

struct hub;

/* `send` borrows the exchange. Nodes are indexes into the layout's. */
typedef void hub_sender(void *owner, uint32_t node, const Exchange *exchange);

struct hub *hub_new(uint32_t nodes, hub_sender *send, void *owner);
void hub_free(struct hub *hub); /* Accepts NULL. */

/* A node that repeats a tag before the others have made theirs contributes to the next round. */
int hub_contribute(struct hub *hub, uint32_t node, const Exchange *contribution, struct error *err);

/* Whether some round still lacks this node's contribution. */
bool hub_awaits(const struct hub *hub, uint32_t node);
