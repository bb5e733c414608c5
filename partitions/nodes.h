/* Makes a site's nodes from its NodeName lines, and finds those that other lines name. */
#pragma once

#include "partitions/draft.h"

/* Sets the site's nodes from an array of struct node_draft. `gres_types` may be NULL. After a
 * failure the site is fit only to be freed. */
int nodes_build(struct site *site, const GArray *drafts, const char *gres_types, struct error *err);

/* Adds a NodeSet to a table from name to a bool for each node, which frees with free(). */
int node_set_define(const struct site *site, GHashTable *sets, const struct node_set_draft *draft,
                    struct error *err);

/* Sets chosen[i] for each node i that a Nodes= setting names: itself, by a set, or as ALL. */
int nodes_choose(const struct site *site, GHashTable *sets, const struct setting *nodes,
                 bool *chosen, struct error *err);

/* Sets chosen[i] for each node i that has the feature. Fails if none has it. */
int nodes_choose_by_feature(const struct site *site, const char *feature, bool *chosen,
                            struct error *err);
