/* Nodes' GPUs and other countable resources, from Gres= and from the lines of gres.conf. */
#pragma once

#include "partitions/values.h"

value_reader read_gres_name;   /* const char * */
value_reader read_gres_names;  /* const char * */
value_reader read_gres_count;  /* uint64_t */
value_reader read_auto_detect; /* Nothing: executors ask NVML in any case. */

/* Gives a node what its Gres= lists. `allowed` is GresTypes. Either may be NULL. After a failure
 * the node is fit only to be freed. */
int gres_declare(struct site_node *node, const char *list, const char *allowed, struct error *err);

/* Adds what an array of struct gres_draft says to the resources that the nodes have declared. */
int gres_describe(struct site *site, const GArray *drafts, struct error *err);

void gres_free(struct site_node *node);
