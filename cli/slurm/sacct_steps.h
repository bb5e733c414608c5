/* The lines of sacct for the steps of jobs. */
#pragma once

#include "cli/job_ids.h"
#include "cli/job_row.h"
#include "cli/table.h"

/* It begins with its job's row, so the texts of jobs take it too. */
struct step_row {
    struct job_row job;
    const StepRecord *step;
};

/* Each takes a struct step_row. */
field_text step_text_raw_id;
field_text step_text_state;
uint64_t step_seconds(const void *row);

/* The same columns for a struct step_row, empty where a step has no value of its own. It borrows
 * from `jobs`; the caller frees only its array of columns. */
struct table step_table_like(const struct table *jobs);

enum {
    WHOLE_JOB = -1
};

/* In place of a step's id, for the script of a running job. */
#define BATCH_STEP UINT32_MAX

field_text step_text_id; /* Of a struct step_row. */

/* What --jobs names, in the order given. All zeros is empty. */
struct selection {
    struct job_ids jobs;
    int64_t *steps; /* For each of them: a step's id, or WHOLE_JOB. */
    bool names_steps;
    bool takes_batch; /* Set first, to allow "7.batch". */
};

/* Adds a list such as "7,8.0,9_3.1" to a struct selection. */
option_parser option_selection;

/* For a row whose job is among the selected, if any are. step may be WHOLE_JOB, for its own line.
 */
bool selection_shows(const struct selection *selection, const struct job_row *row, int64_t step);

void selection_clear(struct selection *selection);
