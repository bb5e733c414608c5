/* The settings that choose how waiting jobs are ordered, and what becomes of their dependencies. */
#pragma once

#include "partitions/values.h"

value_reader read_preempt_type;          /* enum preempt_type */
value_reader read_priority_type;         /* bool: multifactor */
value_reader read_scheduler_type;        /* bool: backfills */
value_reader read_dependency_parameters; /* bool: has kill_invalid_depend */
value_reader read_scheduler_parameters;  /* bool: likewise */

struct priority_rules priority_rules_from(const struct priority_draft *draft);
