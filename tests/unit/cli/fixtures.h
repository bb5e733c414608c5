/* What the tests of the commands share. */
#pragma once

#include "../common/checks.h"
#include "cli/job_row.h"
#include "cli/script.h"
#include "cli/table.h"
#include "cli/words.h"

/* Borrows the strings, so it needs no clearing. */
#define WORDS(...)                                                                                 \
    (&(struct words){ .items = (char *[]){ __VA_ARGS__ },                                          \
                      .count = sizeof((char *[]){ __VA_ARGS__ }) / sizeof(char *) })

#define assert_refused(result, err, part)                                                          \
    do {                                                                                           \
        assert_true((result) < 0);                                                                 \
        assert_contains((err).message, part);                                                      \
    } while (0)

/* script_adopt() on a copy of a string literal, NULs included, under the name job.sh. */
#define ADOPT(literal, script, err) adopt_copy(literal, sizeof(literal) - 1, script, err)
int adopt_copy(const char *bytes, size_t size, struct script *script, struct error *err);

/* What the table prints for one row, or its titles if row is NULL. The caller frees it. */
char *printed(const struct table *table, const void *row);

/* A job of jane's named "train" that waits in the partition "cpu". It points into itself. */
struct sample_job {
    JobInfo info;
    Submission submission;
    JobRequest request;
    JobStatus status;
    Share share, *shares[1];
    ImageRef image;
};

void sample_job_init(struct sample_job *job, uint32_t id);
void sample_job_start(struct sample_job *job, int64_t time); /* On 2 CPUs of n1. */
void sample_job_park(struct sample_job *job, int64_t time);

/* As --dependency does, for one job at a time. The marks are letters: U(nmet), M(et) or N(ever). */
void sample_job_depend(struct sample_job *job, const char *dependencies, const char *marks);
