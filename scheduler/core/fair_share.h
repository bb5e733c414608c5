/* What each user has used under each account, and the Fair Tree factors that follow from it. */
#pragma once

#include "scheduler/core/model.h"

/* An account, or a user under one. */
struct association {
    const struct account *account;
    char *user;          /* NULL for the account itself. */
    GPtrArray *children; /* Of an account. */
    double usage;        /* In CPU-seconds, decayed up to `time`. */
    int64_t time;
    int64_t rate;  /* What its running jobs add in a thousand seconds. */
    double factor; /* As last reckoned. An account's is that of its first user. */
    uint32_t index;
    bool is_unrecorded;
};

struct fair_share *fair_share_new(const struct site *site);
void fair_share_free(struct fair_share *fair_share);

/* One that is new has its account's factor until the next reckoning. */
struct association *association_for(struct core *core, const struct account *account,
                                    const char *user);

/* The same factor, without making one. */
double fair_share_factor(const struct core *core, const struct account *account, const char *user);

/* Its jobs have taken this many more CPUs, or fewer, under that QOS. */
void association_charge(struct core *core, struct association *association, const struct qos *qos,
                        int64_t cpus);

void fair_share_reckon(struct core *core, int64_t now);
unsigned fair_share_size(const struct core *core);

/* Has those recorded whose rate has changed. */
void fair_share_record(struct core *core);
