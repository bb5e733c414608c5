/* The attempts of a job, as sacct --duplicates and scontrol show them. */
#pragma once

#include "cli/job_row.h"
#include "cli/table.h"

/* It begins with its job's row, so the texts of jobs take it too. */
struct attempt_row {
    struct job_row job;
    size_t index; /* In the job's attempts; one past them for the wait that follows the last. */
};

/* Whether the job went on after it, from an image or from the top. */
bool attempt_was_left(const AttemptSummary *attempt);

/* 0 for a job that has had at most one attempt, which its own row describes. */
size_t attempt_row_count(const JobInfo *job);

/* Each takes a struct attempt_row. */
field_text attempt_text_number;
field_text attempt_text_state;
field_text attempt_text_node_list;
field_text attempt_text_start;
field_text attempt_text_end;
field_text attempt_text_elapsed;
field_text attempt_text_image_size;
field_text attempt_text_dump_time;
field_text attempt_text_restore_time;
field_text attempt_text_note;

/* Each takes a struct job_row, and gives the value of the latest attempt that has one. */
field_text job_text_attempt;
field_text job_text_image_size;
field_text job_text_dump_time;
field_text job_text_restore_time;

/* For table_with_fields(): the fields of sacct in which an attempt differs from its job. */
extern const struct field attempt_fields[];

/* The same, for what is known only of the whole job and is shown with its last attempt. */
extern const struct field blank_totals[];
