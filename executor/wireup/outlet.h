/* What an MPI server says to srun, by way of its agent. */
#pragma once

#include "common/wire/step.pb-c.h"

struct outlet {
    void (*send)(void *owner, const FromAgent *message);
    void *owner;
};

/* Sends the exchange under this tag, which is text. */
void outlet_contribute(const struct outlet *outlet, const char *tag, Exchange exchange);

void outlet_abort(const struct outlet *outlet, uint32_t rank, int exit_code, const char *message);

/* The server itself cannot go on. */
void outlet_fail(const struct outlet *outlet, const char *sentence);
