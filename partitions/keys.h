/* The keys that each kind of line takes, and where their values go. */
#pragma once

#include "partitions/settings.h"

/* A kind of line, and the draft that it fills in. */
enum scope {
    SCOPE_SITE,      /* struct site_draft */
    SCOPE_NODE,      /* struct node_draft */
    SCOPE_NODE_SET,  /* struct node_set_draft */
    SCOPE_PARTITION, /* struct partition_draft */
    SCOPE_ACCOUNT,   /* struct account_draft */
    SCOPE_QOS,       /* struct qos_draft */
    SCOPE_GRES,      /* struct gres_draft */
};

/* The kind of line that these struct settings make, of which there is at least one. */
enum scope scope_of(const GArray *settings);

/* Stores the settings of one line in the draft, or says which one is refused and why. */
int keys_apply(enum scope scope, const GArray *settings, void *draft, struct error *err);
