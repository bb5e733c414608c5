/* The daemons' log, on stderr. */
#pragma once

#include "common/error.h"

/* One line, with the time and the program's name. Control characters are made harmless. */
void log_line(const char *format, ...) PRINTF_LIKE(1);

/* Logs the error and exits with status 1. */
_Noreturn void log_fatal(const struct error *err);
