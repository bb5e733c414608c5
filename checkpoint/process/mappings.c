#include "checkpoint/process/mappings.h"

#include <string.h>

#include "common/memory.h"

FILE *mappings_open(int pid)
{
    autofree char *path = xasprintf("/proc/%d/maps", pid);
    return fopen(path, "re");
}

/* Such as "7f2c0000-7f2d0000 r-xp 00026000 fe:00 1234   /usr/lib/libc.so.6". */
bool mappings_next(FILE *mappings, struct mapping *out)
{
    autofree char *line = NULL;
    size_t size = 0;
    if (!mappings || getline(&line, &size, mappings) <= 0)
        return false;
    char *rest = NULL;
    out->start = strtoull(line, &rest, 16);
    out->end = strtoull(rest + 1, &rest, 16);
    out->is_code = rest[strlen(" rw")] == 'x';
    const char *name = strrchr(rest, '/') ? strrchr(rest, '/') + 1 : "";
    snprintf(out->name, sizeof out->name, "%.*s", (int)strcspn(name, "\n"), name);
    return true;
}
