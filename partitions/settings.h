/* The Key=value pairs of a line. */
#pragma once

#include "partitions/lines.h"

struct setting {
    const char *key, *value;
    struct origin origin;
};

/* Appends a struct setting for each pair. Their strings are kept in `strings`. */
int settings_split(const struct line *line, GStringChunk *strings, GArray *settings,
                   struct error *err);

/* Puts "FILE:LINE: Key: " before the message that err holds. */
int error_in(struct error *err, const struct setting *setting);
