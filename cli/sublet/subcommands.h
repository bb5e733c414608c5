/* What `sublet` can do. Each returns 0 or a negative errno, and leaves the report to main(). */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* What was not given is NULL or 0. */
struct sublet_options {
    const char *dir;
    const char *config;
    const char *operand;
    const char *reason;
    uint64_t nodes, cpus;
};

int sublet_up(const struct sublet_options *options, struct error *err);
int sublet_env(const struct sublet_options *options, struct error *err);
int sublet_down(const struct sublet_options *options, struct error *err);
int sublet_evacuate(const struct sublet_options *options, struct error *err);
int sublet_why(const struct sublet_options *options, struct error *err);
