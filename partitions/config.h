/* A whole configuration as drafts, each with the DEFAULT lines above it applied. */
#pragma once

#include "partitions/draft.h"

struct config {
    struct site_draft site;
    GArray *nodes;      /* struct node_draft */
    GArray *node_sets;  /* struct node_set_draft */
    GArray *partitions; /* struct partition_draft */
    GArray *accounts;   /* struct account_draft */
    GArray *qoses;      /* struct qos_draft */
    GArray *gres;       /* struct gres_draft */
    struct origin end;  /* The last line that says something. */
    GStringChunk *strings;
};

/* Reads the file at `path`, or the text in its stead if that is not NULL, and any gres.conf beside
 * one of its files. The caller clears the configuration, after a failure too. */
int config_read(const char *path, const char *text, struct config *config, struct error *err);

void config_clear(struct config *config);
