/* A batch script, read and made fit to run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

struct script {
    const char *name; /* For errors. Borrowed. */
    char *bytes;      /* May hold NULs, and has one after its end. */
    size_t size;
};

/* Reads the file, or stdin if path is NULL, and does script_adopt(). */
int script_load(const char *path, struct script *out, struct error *err);

/* Takes the bytes, which have a NUL after them. Refuses what cannot run as a script. Removes a
 * byte-order mark, and gives a script that was saved with CRLF plain line ends, down to where a
 * binary payload starts. */
int script_adopt(const char *name, char *bytes, size_t size, struct script *out, struct error *err);

/* A script that runs one shell command. */
struct script script_wrap(const char *command);

void script_clear(struct script *script);

/* Steps through the lines. Start with all zeros. */
struct script_line {
    const char *start;
    size_t length; /* Without the newline. */
    unsigned number;
};

bool script_next_line(const struct script *script, struct script_line *line);

/* The line as text_unpaste() gives it. The caller frees it. */
char *script_line_text(const struct script_line *line);

/* Whether such a text is neither blank nor a comment. */
bool line_is_command(const char *text);
