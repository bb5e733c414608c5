#include "common/log.h"

#include <stdarg.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

void log_line(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    autofree char *printable = text_printable(text);
    int64_t now = wall_clock_ms();
    dprintf(STDERR_FILENO, "%s.%03d %s: %s\n", format_instant(now).text, (int)(now % 1000),
            program_invocation_short_name, printable);
}

void log_fatal(const struct error *err)
{
    autofree char *printable = text_printable(err->message);
    dprintf(STDERR_FILENO, "%s: %s\n", program_invocation_short_name, printable);
    _exit(1);
}
