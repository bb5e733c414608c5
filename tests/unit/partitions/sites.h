/* Sites from text, which is read as a file named site.conf. */
#pragma once

#include "../common/checks.h"
#include "partitions/site.h"

#define autosite cleanup_with(cleanup_site)

/* One line each, to complete a configuration. */
#define NODES "NodeName=n[1-4] CPUs=8 RealMemory=4000\n"
#define PARTITION "PartitionName=all Nodes=ALL\n"

struct site *site_from(const char *text);
void cleanup_site(struct site **site);

/* The partition's nodes, as a host list. The caller frees it. */
char *nodes_of(const struct site *site, const char *partition);

void assert_refused(const char *text, const char *part_of_message);
