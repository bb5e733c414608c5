/* "scontrol update", which changes the state of nodes. */
#pragma once

#include "cli/words.h"
#include "common/error.h"
#include "common/wire/client.pb-c.h"

/* It borrows from the words. */
struct node_update {
    ControlNodes__Action action;
    const char *nodes;
    const char *reason; /* NULL for RESUME. */
};

/* Reads words such as "NodeName=n1", "State=DRAIN" and "Reason=new disk". */
int node_update_parse(const struct words *words, struct node_update *out, struct error *err);
