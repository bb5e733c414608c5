#include "checkpoint/process/process_variables.h"

#include <string.h>

#include "common/memory.h"

bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

bool process_has_variable(int pid, const char *const *prefixes, const char *const *exceptions)
{
    autofree char *path = xasprintf("/proc/%d/environ", pid);
    autofclose FILE *variables = fopen(path, "re");
    autofree char *variable = NULL;
    for (size_t size = 0; variables && getdelim(&variable, &size, '\0', variables) > 0;)
        if (starts_with_any(variable, prefixes) && !starts_with_any(variable, exceptions))
            return true;
    return false;
}
