/* A configuration's files as one series of lines: without comments and pasted characters, with
 * continued lines joined, and with each Include replaced by the files that it names. */
#pragma once

#include <glib.h>

#include "common/error.h"

/* A place in the configuration. */
struct origin {
    const char *file;
    unsigned line;
};

/* Puts "FILE:LINE: " before the message that err holds. */
int error_at(struct error *err, struct origin origin);

struct line {
    const char *text;
    struct origin origin; /* Of its start. */
    const size_t *joints; /* Where each continuation starts in the text. */
    size_t joint_count;
};

struct line_reader {
    GStringChunk *strings;           /* Keeps the file names of origins. */
    const char *const *cluster_name; /* What %c in an Include stands for by then. */
    /* Gets each line that is not blank. Its errors have their origin already. */
    int (*handle)(void *context, const struct line *line, struct error *err);
    void *context;
};

/* Reads the file at `path`, or the text in its stead if that is not NULL. */
int lines_read(const struct line_reader *reader, const char *path, const char *text,
               struct error *err);
