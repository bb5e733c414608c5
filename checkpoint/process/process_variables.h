#pragma once

#include <stdbool.h>

/* Whether a process began with a NAME=VALUE that starts with one of the prefixes, and with none of
 * the exceptions. Both lists end with NULL. */
bool process_has_variable(int pid, const char *const *prefixes, const char *const *exceptions);

bool starts_with_any(const char *text, const char *const *prefixes);
