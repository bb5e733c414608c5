#pragma once

#include "scheduler/core/model.h"

/* Starts every waiting job that can start now.
 *
 * Jobs are taken by the rank of their queue, and then by turn. The head of each queue that does not
 * fit gets a booking, so that it never starves, and later jobs start only around that.
 *
 * A frozen job thaws once its CPUs are free on all its nodes. Until then only jobs of a higher
 * rank may have them. */
void dispatch(struct core *core);
