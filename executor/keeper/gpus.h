/* What a worker does for a job's GPUs around a dump and a restore. All but the last two need root.
 */
#pragma once

#include "checkpoint/checkpoint.h"
#include "executor/keeper.pb-c.h"

/* Fails if a frozen part of a job with several uses CUDA. To be saved it would have to run, and so
 * could call parts that had been examined or dumped already. */
int gpus_refuse_in_part(const Assignment *assignment, struct error *err);

/* If a frozen job uses CUDA and could otherwise be dumped, lets it run while its GPU memory is
 * copied into its own, and brings `setup` and `facts` up to date. A failure leaves it unharmed but
 * perhaps running, unless that is -ENOTRECOVERABLE. */
int gpus_empty(const Assignment *assignment, struct checkpoint_setup *setup, Manifest *facts,
               struct error *err);

/* Starts a process that keeps root's rights for gpus_refill(), and ends with the caller. *fd is -1
 * if the manifest has no GPU state. */
int gpus_prepare_refill(const Assignment *assignment, const struct checkpoint_setup *setup,
                        const Manifest *manifest, int *fd, struct error *err);

/* Thaws the job and copies the memory back. */
int gpus_refill(int fd, struct error *err);

/* The same, after the dump has failed with `err`, which becomes -ENOTRECOVERABLE if this fails too.
 */
int gpus_undo(int fd, struct error *err);
