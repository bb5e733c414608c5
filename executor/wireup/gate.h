/* Puts libpmix behind the step's listener, and lets only the job's user through.
 *
 * libpmix would open a port of its own, and believe whatever a client there says about its uid. It
 * has no option against either, so this program defines listen(), accept() and accept4(), and the
 * dynamic linker gives libpmix those. No second port opens, and no stranger's byte is read. */
#pragma once

#include "common/error.h"

/* The next socket that anything in this process listens on becomes this one. Fails if the kernel
 * cannot say who connects. */
int gate_install(int listener_fd, struct error *err);

/* Until this call clients wait, since libpmix turns away ranks that it has not been told of yet.
 * Fails if the listener was not taken. */
int gate_open(struct error *err);
