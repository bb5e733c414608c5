/* The clocks that count from a host's boot. A job takes them along in a time namespace, which CRIU
 * makes only when it is root. The calls that change namespace need a caller with a single thread
 * and root's capabilities. */
#pragma once

#include <time.h>

#include "checkpoint/manifest.pb-c.h"
#include "common/error.h"

enum {
    NS_PER_SECOND = 1000 * 1000 * 1000
};

int64_t clock_read_ns(clockid_t clock);

/* The caller, and its later children, get the clocks of that process. */
int clocks_join(int pid, struct error *err);

/* Notes what the caller's clocks read. */
void clocks_note(Manifest *manifest);

/* The caller, and its later children, get clocks that go on from what was noted. */
int clocks_resume(const Manifest *manifest, struct error *err);
