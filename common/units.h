/* Counts, durations and sizes, as people write them and as Slurm prints them. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* A short text that is returned by value: printf("%s", format_size(mib).text). */
struct unit_text {
    char text[32];
};

/* Decimal digits alone, from min to max. */
int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *err);

/* Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S; also "90s", "2h", "1d12h". Gives 0 for UNLIMITED,
 * INFINITE and -1. */
int parse_duration(const char *text, uint32_t *seconds, struct error *err);

/* Bare MiB, or "4G", "4gb", "4GiB", "1.5G", "4194304K"; rounded up to a whole MiB. */
int parse_size(const char *text, uint64_t *mib, struct error *err);

struct unit_text format_duration_short(uint64_t seconds); /* 0:05, 1:02:03, 2-01:02:03 */
struct unit_text format_duration_long(uint64_t seconds);  /* 00:00:05, 2-01:02:03 */
struct unit_text format_size(uint64_t mib);               /* 500M, 1G, 1500M: never rounded */
struct unit_text format_instant(int64_t unix_ms);         /* 2027-01-02T03:04:05, local time */
