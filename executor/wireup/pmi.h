/* Version 1 of the Process Manager Interface, which MPICH speaks: a line of key=value words for
 * each request and each answer. Does no I/O. A request that it cannot serve aborts the step. */
#pragma once

#include "executor/wireup/roster.h"

#define PMI_BARRIER_TAG "barrier"

enum {
    PMI_MAX_LINE = 4096
};

struct pmi;

/* `task` is an index into the node's ranks, and `line` has its newline. */
typedef void pmi_answerer(void *owner, unsigned task, const char *line);

/* Borrows its arguments. */
struct pmi *pmi_new(const WireupStart *step, struct roster *roster, const struct outlet *outlet,
                    pmi_answerer *answer, void *owner);
void pmi_free(struct pmi *pmi);

/* The line has no newline, and is taken apart in place. */
void pmi_request(struct pmi *pmi, unsigned task, char *line);

/* Every node has reached the barrier, with this data. */
void pmi_gathered(struct pmi *pmi, ProtobufCBinaryData data);
