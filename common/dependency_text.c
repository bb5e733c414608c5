#include "common/dependency_text.h"

#include "common/memory.h"

const char *const dependency_kind_names[] = {
    [DEPENDENCY__KIND__AFTER] = "after",
    [DEPENDENCY__KIND__AFTERANY] = "afterany",
    [DEPENDENCY__KIND__AFTEROK] = "afterok",
    [DEPENDENCY__KIND__AFTERNOTOK] = "afternotok",
    [DEPENDENCY__KIND__AFTERCORR] = "aftercorr",
    [DEPENDENCY__KIND__SINGLETON] = "singleton",
    NULL,
};

void dependency_print(const Dependency *dependency, FILE *stream)
{
    bool is_known = (size_t)dependency->kind < ARRAY_LENGTH(dependency_kind_names) - 1;
    fputs(is_known ? dependency_kind_names[dependency->kind] : "unknown", stream);
    if (dependency->kind == DEPENDENCY__KIND__SINGLETON)
        return;
    fprintf(stream, ":%u", dependency->job);
    if (dependency->has_array_task)
        fprintf(stream, "_%u", dependency->array_task);
    if (dependency->delay_s)
        fprintf(stream, "+%u", (dependency->delay_s - 1) / 60 + 1);
}

char *dependency_list_text(const JobRequest *request)
{
    if (request->n_dependencies == 0)
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < request->n_dependencies; i++) {
        if (i > 0)
            fputc(dependency_separator(request), stream);
        dependency_print(request->dependencies[i], stream);
    }
    fclose(stream);
    return text;
}
