/* The "Key=value" paragraphs that scontrol shows. */
#pragma once

#include "cli/cluster_info.h"
#include "cli/job_row.h"
#include "cli/table.h"

/* Set the stream and the style; the rest starts as zeros. */
struct record {
    FILE *stream;
    bool one_line;
    bool details;
    bool json;     /* One document on stdout takes the place of the paragraphs. */
    bool is_quiet; /* Nothing is said that is neither asked for nor an error. */

    bool begun;
    struct cell cell; /* For the values, one at a time. */
};

/* A value of NULL is shown as "(null)". */
void record_put(struct record *record, const char *key, const char *value);
void record_number(struct record *record, const char *key, uint64_t value);

/* Like record_put(), at the start of a line. */
void record_put_line(struct record *record, const char *key, const char *value);

/* Leaves it ready for the next paragraph. */
void record_end(struct record *record);

void record_job(struct record *record, const struct job_row *row);
void record_node(struct record *record, const ClusterInfo *cluster, uint32_t index);
void record_partition(struct record *record, const ClusterInfo *cluster,
                      const PartitionInfo *partition);
