/* Instants as users write them, in local time. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* Reads 2027-01-02[T03:04[:05]], MM/DD[/YY][-HH:MM[:SS]], MMDD[YY], HH:MM[:SS] [AM|PM], 4pm,
 * midnight, elevenses, noon, fika, teatime; today, yesterday and tomorrow, which a time of day may
 * follow; now, and now-2hours or now+90 (seconds). What a text leaves out of the date is today's.
 * Both numbers are Unix seconds. */
int parse_instant(const char *text, int64_t now_s, int64_t *out_s, struct error *err);

/* The same, but a time of day that has passed is tomorrow's, and such a day is next year's. */
int parse_coming_instant(const char *text, int64_t now_s, int64_t *out_s, struct error *err);
