/* Text as people save, paste and mistype it. */
#pragma once

#include <stddef.h>

/* One line of options or settings as it was meant: without a byte-order mark, zero-width characters
 * or a final CR; with no-break spaces as spaces and curly quotes as straight ones; and with a
 * typographic dash as "-", or as "--" where it starts a word that goes on with two letters or more
 * ("–requeue"). Other bytes pass unchanged. The caller frees it. */
char *text_unpaste(const char *line);

/* A copy that cannot drive a terminal or end a line: control characters, those of C1 too, become
 * "?". The caller frees it. */
char *text_printable(const char *text);

/* Finds the valid word nearest to a mistyped one. Set `typed`, offer each valid word, then read
 * `nearest`, which is borrowed and stays NULL if none is close. Letter case does not count. */
struct spelling {
    const char *typed;
    const char *nearest;
    size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *valid);
