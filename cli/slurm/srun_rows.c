#include "cli/slurm/srun_rows.h"

#include <string.h>

#include "common/units.h"

#define BATCH_PREFIX "SBATCH_"

static const char *const batch_only[] = {
    "array",      "checkpoint", "error",  "export",  "get-user-env",    "input",
    "no-requeue", "open-mode",  "output", "requeue", "resume-at-limit",
};

static bool is_batch_only(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(batch_only); i++)
        if (strcmp(batch_only[i], name) == 0)
            return true;
    return false;
}

static struct option_row adapt(struct option_row row, const char *prefix)
{
    if (is_batch_only(row.name))
        row.lacking = "it is for batch jobs; give it to sbatch";
    /* The SLURM_ forms of some that Sublet lacks are set by other tools, for their own ends. */
    bool has_variable = row.variable && !row.lacking;
    row.variable =
        has_variable ? xasprintf("%s%s", prefix, row.variable + strlen(BATCH_PREFIX)) : NULL;
    return row;
}

static size_t count_rows(const struct option_row *rows)
{
    size_t count = 0;
    while (rows[count].name)
        count++;
    return count;
}

static bool has_row(const struct option_row *rows, const char *name)
{
    for (; rows->name; rows++)
        if (strcmp(rows->name, name) == 0)
            return true;
    return false;
}

struct option_row *interactive_job_rows(const struct option_row *own, const char *prefix)
{
    const struct option_row *tables[] = { job_option_rows, lacking_job_option_rows };
    struct option_row *rows =
        xcalloc(count_rows(tables[0]) + count_rows(tables[1]) + 1, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
        for (const struct option_row *row = tables[i]; row->name; row++)
            if (!has_row(own, row->name))
                rows[count++] = adapt(*row, prefix);
    return rows;
}

int interactive_parse_immediate(const char *value, void *field, struct error *err)
{
    uint64_t seconds = 1;
    if (value && parse_count(value, 0, INT32_MAX, &seconds, err) < 0)
        return -err->code;
    *(uint32_t *)field = (uint32_t)seconds ?: 1;
    return 0;
}
