#include "cli/signals.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "common/units.h"

int parse_signal(const char *text, uint32_t *out, struct error *err)
{
    uint64_t number = 0;
    if (isdigit((unsigned char)*text) && parse_count(text, 1, NSIG - 1, &number, err) < 0)
        return error_prefix(err, "unknown signal");

    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int candidate = 1; !number && candidate < NSIG; candidate++) {
        const char *known = sigabbrev_np(candidate);
        if (known && strcasecmp(known, name) == 0)
            number = (uint64_t)candidate;
    }
    if (!number)
        return error_set(err, EINVAL,
                         "unknown signal \"%s\"; give a name such as USR1, or a number", text);
    *out = (uint32_t)number;
    return 0;
}
