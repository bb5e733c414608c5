/* Which options of a job may be updated, and the request that results. */
#pragma once

#include "scheduler/core/model.h"

/* What the updated fields bear on. */
enum {
    AMENDS_LABELS = 1 << 0, /* Nothing that admission or a running job depends on. */
    AMENDS_LIMIT = 1 << 1,
    AMENDS_PLACE = 1 << 2,
    AMENDS_CHARGE = 1 << 3,
    AMENDS_BEGINNING = 1 << 4,
    AMENDS_DEPENDENCIES = 1 << 5,
};

/* Overwrites the update's fields in *request, which then borrows from it. Returns their AMENDS_
 * bits. */
int amendment_apply(const UpdateJob *update, JobRequest *request, struct error *err);
