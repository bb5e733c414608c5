/* Job ids as users write them: "7", "7_3" and "7_[1-5,9]". */
#pragma once

#include <stdint.h>

#include "cli/options.h"

struct job_id {
    uint32_t id;
    char *tasks; /* As task_set_parse() reads them. NULL: the job, or its whole array. */
};

/* All zeros is empty. */
struct job_ids {
    struct job_id *items;
    size_t count;
};

/* Copies tasks. */
void job_ids_add(struct job_ids *ids, uint32_t id, const char *tasks);

/* Adds a list with commas to a struct job_ids. */
option_parser option_job_ids;

/* Adds each of the operands, which may be lists. */
int job_ids_parse(const struct words *operands, struct job_ids *ids, struct error *err);

/* Sorts them, and leaves one for each number. */
void job_ids_merge(struct job_ids *ids);

/* Among merged ids. NULL if it is not there. */
const struct job_id *job_ids_find(const struct job_ids *ids, uint32_t id);

char *job_id_format(const struct job_id *id); /* The caller frees it. */

void job_ids_clear(struct job_ids *ids);
#define autoids cleanup_with(job_ids_clear)
