/* Becoming a job's user. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/wire/job.pb-c.h"

/* Takes on the user's ids and groups for good. Of the capabilities (CAP_*), only those listed
 * remain, and pass on to programs that are run; root keeps all of its own. A process that is not
 * root must be that user already. */
int user_rights_assume(const Identity *user, const int *capabilities, size_t count,
                       struct error *err);
