/* Signals as users name them. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* "USR1", "SIGUSR1", "usr1" or "10". */
int parse_signal(const char *text, uint32_t *out, struct error *err);
