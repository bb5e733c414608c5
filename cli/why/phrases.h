/* Numbers, durations and instants as they stand in a sentence. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "cli/words.h"

/* Returned by value: printf("%s", phrase_times(2).text). */
struct phrase {
    char text[128];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1);

struct phrase phrase_count(uint64_t count, const char *noun); /* "1 node", "2 nodes" */
struct phrase phrase_times(uint64_t count);                   /* "once", "twice", "3 times" */
struct phrase phrase_duration(int64_t seconds); /* "2 hours 5 minutes": the two largest units. */
struct phrase phrase_bytes(uint64_t bytes);     /* "12M", "1.5G" */

/* "16:00:00 (in 5 minutes)", with the date unless that is today. */
struct phrase phrase_instant(int64_t instant, int64_t now);

/* "a, b and c", for the conjunction "and". The caller frees it. */
char *phrase_list(const struct words *items, const char *conjunction);
