/* What an executor tells a job through its job mount, and reads back from it. `files` is the folder
 * that is mounted there. */
#pragma once

#include "executor/node/node.h"

/* The Lodging of an attempt that has these CPUs and devices. The caller frees the data. */
ProtobufCBinaryData lodging_pack(const struct node *node, const Launch *launch, const GArray *cpus,
                                 GStrv devices);

/* Takes CPUs for a job that had given up its own, the same ones if it can, and tells the job. */
GArray *lodging_renew_cpus(const struct node *node, const char *files, struct error *err);

/* Adds the records of the job's steps. They are the user's word, and bounded. */
void lodging_collect_steps(const char *files, AttemptEnd *end);
