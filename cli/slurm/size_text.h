/* Sizes in listings. The two options choose how the whole process writes them. */
#pragma once

#include "cli/options.h"
#include "common/units.h"

option_parser option_units;     /* K, M, G, T or P. It prevails over the next. */
option_parser option_noconvert; /* Neither takes a field. */

struct unit_text size_text_exact(uint64_t mib); /* "500M", "2G" or "1.50G", whatever they say. */
struct unit_text size_text_of_request(uint64_t mib);   /* The same, unless they say otherwise. */
struct unit_text size_text_of_peak(uint64_t bytes);    /* "1024K" */
struct unit_text size_text_of_traffic(uint64_t bytes); /* "1.50M" */
