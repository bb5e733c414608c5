/* The paragraph about one job while it is written, and its parts. */
#pragma once

#include "cli/why/explain.h"
#include "cli/why/phrases.h"

enum {
    MOST_NAMED = 3 /* Of the dependencies, the jobs in the way or the attempts. */
};

struct story {
    FILE *stream;
    const struct other_jobs *others;
    const struct job_row *row;
    const JobInfo *job;
    const JobRequest *request;
    const JobStatus *status;
    int64_t now;
    const char *id;    /* As scancel takes it. */
    const char *title; /* "Job 7 (train)" */
    bool has_begun;
    bool has_told_note;
};

/* The title for the first sentence, and "It" from then on. */
const char *story_subject(const struct story *story);

/* Writes one line. */
void say(struct story *story, const char *format, ...) PRINTF_LIKE(2);

/* The job's note, unless it has none or that has been told. */
void say_note(struct story *story);

/* "2 CPUs, 4G of memory and 1 GPU": what it holds, or else asks for. The caller frees it. */
char *story_resources(const struct story *story);

/* One of the first three opens the paragraph, and the last closes it. */
void tell_waiting(struct story *story);
void tell_running(struct story *story);
void tell_ending(struct story *story);
void tell_history(struct story *story);

/* The sentences of a job that waits for other jobs, or that did so in vain. */
void tell_dependencies(struct story *story);
void tell_failed_dependencies(struct story *story, const char *outcome);

/* The indexes of those that these two name. Returns how many. */
size_t named_dependencies(const JobInfo *job, int64_t now, size_t indexes[MOST_NAMED]);

/* A sentence on another job, if that is known. By its own id, or as a dependency names it. */
void tell_of_job(struct story *story, uint32_t id);
void tell_of_dependency(struct story *story, const Dependency *dependency);

/* "job 7 of gus" or "job 7_3 of gus", by its own id. */
struct phrase other_job_name(const struct story *story, uint32_t id);

/* How many tasks are in each state. It starts as zeros. */
struct task_tally {
    uint64_t in_state[JOB_STATE__DEADLINE + 1];
    uint64_t total;
};

void task_tally_add(struct task_tally *tally, const struct job_row *row);

/* "5 tasks: 3 waiting and 2 running". The caller frees it. */
char *task_tally_text(const struct task_tally *tally);
