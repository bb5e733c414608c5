/* Errors that carry a sentence. A struct error lives on the caller's stack and needs no freeing.
 * Each function returns the negative errno, so that a failure is reported in one statement. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    int code; /* A positive errno. */
    char message[1024];
};

int error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* The message is followed by ": " and the text of the current errno. */
int error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts the context and ": " before the message that err already holds. */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
