/* The command line of `sublet sim`. */
#pragma once

#include "scheduler/sim/machines.h"
#include "scheduler/sim/sites.h"

/* What was not given is NULL, 0 or false, but for the rates. */
struct sim_options {
    const char *trace;
    bool json, help;

    /* One pool: */
    uint64_t cpus;
    bool is_fcfs;

    /* A site: */
    const char *config, *owners;
    unsigned sharings; /* A bit for each enum sharing. */
    struct costs costs;
};

/* The options borrow from argv. */
int sim_options_parse(int argc, char **argv, struct sim_options *out, struct error *err);
void sim_options_print_help(void);
