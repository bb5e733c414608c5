/* The options that ask for what every job has anyway. Their values are only checked. */
#pragma once

#include "cli/options.h"

/* How the help of such an option begins. The reason follows. */
#define NO_EFFECT "no effect: "

/* That reason, or NULL for any other option. */
const char *option_idle_reason(const struct option_row *row);

/* None of them touches its field. */
option_parser idle_parse_anything;
option_parser idle_parse_gres_flags;
option_parser idle_parse_switches;
option_parser idle_parse_zero_or_one;
