/* Asks the scheduler for jobs, and narrows its answer to the rows that a user's filters select. */
#pragma once

#include "cli/job_ids.h"
#include "cli/job_row.h"
#include "cli/sheet.h"
#include "common/hostlist.h"
#include "common/wire/client.pb-c.h"

struct uids {
    uint32_t *items;
    size_t count;
};

/* All zeros has every number. */
struct range {
    uint64_t least, most;
};

/* A row must pass every filter that is set. All zeros passes every active job. */
struct job_filter {
    struct job_ids ids;
    struct uids users;
    struct words partitions;
    struct words names;
    struct words accounts;
    struct words qos;
    struct words wckeys;
    struct hostlist nodes;
    uint32_t states; /* A bit for each of shown_states. */

    /* These count only for HISTORY. */
    struct uids groups;
    struct words reasons;
    struct words constraints; /* Each is a part of its constraint. */
    struct range node_count, cpus, time_limit_s;

    ListJobs__Scope scope; /* States are those of the accounts for HISTORY, else of the queue. */
    int64_t since;         /* For HISTORY: it had not ended before this. */
    int64_t until;         /* And was submitted before this; 0 for no bound. */
    bool unfold_arrays;    /* A row for each waiting task. */
    bool with_steps;       /* Jobs come with the records of their steps. */
    bool with_starts, with_factors, with_obstacles; /* As in ListJobs. */
};

option_parser option_users;       /* struct uids, from names or numbers. */
option_parser option_more_users;  /* The same, but a repeat adds to the list. */
option_parser option_more_groups; /* Likewise, of groups. */
option_parser option_range;       /* struct range, from "4" or "4-8". */
option_parser option_me;          /* struct uids: only the caller. */
option_parser option_nodes;       /* struct hostlist, left sorted. */
option_parser option_states;      /* uint32_t, from names, codes or "all". */
option_parser option_more_states;

void job_filter_clear(struct job_filter *filter);

/* Whether a list that option_nodes() made has this name. */
bool nodes_contain(const struct hostlist *nodes, const char *name);

struct job_list {
    struct job_row *rows; /* They borrow from the rest. */
    size_t count;
    size_t capacity;
    size_t jobs_seen;    /* Whether they passed or not. */
    struct arena *arena; /* In which the jobs lie. May be NULL. */
    struct words texts;
    char *cluster; /* Its name. */
};

/* Leaves the filter's ids merged. */
int job_list_load(struct job_filter *filter, struct job_list *out, struct error *err);

/* The same, but the rows go to the sheet as they come, and the list keeps none. */
int job_list_load_sheet(struct job_filter *filter, struct sheet *sheet, struct job_list *out,
                        struct error *err);

/* What those do with each page of the scheduler's answer. Borrows it. */
void job_list_add_page(struct job_list *list, struct job_filter *filter, const Reply *page);

void job_list_clear(struct job_list *list);
