#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats aside first, because the arguments and the cause may point into *err. */
__attribute__((format(printf, 4, 0))) static int
compose(struct error *err, int code, const char *cause, const char *format, va_list arguments)
{
    struct error composed = { .code = code ? code : EIO };
    vsnprintf(composed.message, sizeof composed.message, format, arguments);
    size_t used = strlen(composed.message);
    if (cause &&
        snprintf(composed.message + used, sizeof composed.message - used, ": %s", cause) < 0)
        composed.message[used] = '\0';
    *err = composed;
    return -err->code;
}

int error_set(struct error *err, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = compose(err, code, NULL, format, arguments);
    va_end(arguments);
    return result;
}

int error_from_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    int result = compose(err, code, strerror(code), format, arguments);
    va_end(arguments);
    return result;
}

int error_prefix(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = compose(err, err->code, err->message, format, arguments);
    va_end(arguments);
    return result;
}
