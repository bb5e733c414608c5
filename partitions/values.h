/* Readers for the kinds of value that settings have. Each checks the value and stores it in a field
 * of a draft, whose type is noted. Their errors name neither the key nor the place. */
#pragma once

#include "partitions/draft.h"

struct value {
    const struct setting *setting;
    uint32_t min, max; /* For a count. */
};

typedef int value_reader(const struct value *value, void *field, struct error *err);

value_reader read_for_later;       /* struct setting */
value_reader read_name;            /* const char * */
value_reader read_program;         /* const char * */
value_reader read_features;        /* const char * */
value_reader read_users;           /* const char * */
value_reader read_groups;          /* const char * */
value_reader read_allowed_groups;  /* const char *, NULL for ALL */
value_reader read_yes_or_no;       /* bool */
value_reader read_up_or_down;      /* bool */
value_reader read_preempt_mode;    /* struct preempt_choice */
value_reader read_count;           /* uint32_t */
value_reader read_optional_count;  /* struct optional_count */
value_reader read_count_limit;     /* uint32_t, 0 for UNLIMITED */
value_reader read_time_limit;      /* uint32_t, 0 for UNLIMITED */
value_reader read_duration;        /* uint32_t; a bare number is minutes, and -1 is 0 */
value_reader read_period;          /* uint32_t; likewise, but never 0 */
value_reader read_seconds;         /* uint32_t; a bare number is seconds */
value_reader read_size_limit;      /* uint64_t, 0 for UNLIMITED */
value_reader read_node_memory;     /* uint64_t */
value_reader read_memory_per_cpu;  /* struct memory_rule */
value_reader read_memory_per_node; /* struct memory_rule */
value_reader read_cpus_per_gpu;    /* struct gpu_default */
value_reader read_memory_per_gpu;  /* struct gpu_default */

/* Passes a name that is safe as a file name, as a host name and on a terminal. */
int name_check(const char *name, struct error *err);

/* The items of a list, which may be NULL. Free them with g_strfreev(). */
char **list_split(const char *list);
