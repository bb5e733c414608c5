/* What "scontrol show" can show. Each takes the words that follow the thing's name, and returns an
 * exit status or a negative errno. */
#pragma once

#include "cli/slurm/record.h"
#include "cli/words.h"

typedef int show_function(const struct words *names, struct record *record, struct error *err);

show_function show_jobs;
show_function show_nodes;
show_function show_partitions;
show_function show_config;

/* These need no cluster. */
show_function show_licenses;
show_function show_reservations;
show_function show_host_names;
show_function show_host_list;
show_function show_sorted_host_list;
