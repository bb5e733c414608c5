/* Makes a site's qualities of service from its QOSName lines. */
#pragma once

#include "partitions/values.h"

value_reader read_group_tres;   /* struct qos_limits, but for its jobs */
value_reader read_usage_factor; /* double */

/* From an array of struct qos_draft. After a failure the site is fit only to be freed. */
int qoses_build(struct site *site, const GArray *drafts, struct error *err);

void qoses_free(struct site *site); /* Also if they were not built. */

/* Fails with the nearest spelling, or else the names that there are. */
int qos_refuse_unknown(const struct site *site, const char *name, struct error *err);
