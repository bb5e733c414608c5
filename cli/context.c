#include "cli/context.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/cluster_dir.h"

static const int propagated_limits[] = {
    RLIMIT_AS,      RLIMIT_CORE,   RLIMIT_CPU,   RLIMIT_DATA, RLIMIT_FSIZE,
    RLIMIT_MEMLOCK, RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_RSS,  RLIMIT_STACK,
};

/* How the variables that describe a job begin. They are untrue of a job that it submits. */
static const char *const job_variables[] = {
    "SLURMD_",         "SLURM_ARRAY_",    "SLURM_CPUS_",     "SLURM_EXPORT_ENV=",
    "SLURM_GPUS",      "SLURM_GTIDS=",    "SLURM_JOB_",      "SLURM_JOBID=",
    "SLURM_LOCALID=",  "SLURM_MEM_PER_",  "SLURM_NNODES=",   "SLURM_NODEID=",
    "SLURM_NODELIST=", "SLURM_NPROCS=",   "SLURM_NTASKS",    "SLURM_OPEN_MODE=",
    "SLURM_PROCID=",   "SLURM_RESTART_",  "SLURM_STEP",      "SLURM_SUBMIT_",
    "SLURM_TASK_PID=", "SLURM_TASKS_",    "SLURM_TRES_",     "SLURM_DISTRIBUTION=",
    "SLURM_HINT=",     "SLURM_MEM_BIND=", "SLURM_GPU_BIND=", "SLURM_THREADS_PER_CORE=",
};

static bool begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool describes_a_job(const char *variable)
{
    for (size_t i = 0; i < ARRAY_LENGTH(job_variables); i++)
        if (begins_with(variable, job_variables[i]))
            return true;
    return false;
}

/* Commands in the job need these, whatever --export says. */
static bool always_passes(const char *variable)
{
    return begins_with(variable, "SLURM_") || begins_with(variable, CLUSTER_VARIABLE "=");
}

static void split_export_list(const char *list, struct words *items)
{
    while (*(list += strspn(list, ", "))) {
        const char *end = list;
        for (; *end && *end != ','; end++)
            if (*end == '"' || *end == '\'')
                end = strchr(end + 1, *end) ?: end;
        words_take(items, xstrndup(list, (size_t)(end - list)));
        list = end;
    }
}

bool export_implies_login(const char *export_list)
{
    autowords struct words items = { 0 };
    split_export_list(export_list ?: "ALL", &items);
    return !words_contain_in_any_case(&items, "ALL") && !words_contain_in_any_case(&items, "NIL");
}

/* Takes the NAME=VALUE, in place of any other value of that name. */
static void set_variable(struct words *environment, char *variable)
{
    size_t name_length = strcspn(variable, "=");
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], variable, name_length + 1) == 0) {
            free(environment->items[i]);
            environment->items[i] = variable;
            return;
        }
    }
    words_take(environment, variable);
}

void context_set_variables(JobContext *context, const struct words *variables)
{
    struct words environment = { .items = context->environment, .count = context->n_environment };
    for (size_t i = 0; i < variables->count; i++)
        set_variable(&environment, xstrdup(variables->items[i]));
    context->environment = environment.items;
    context->n_environment = environment.count;
}

static int build_environment(const char *export_list, struct words *environment, struct error *err)
{
    autowords struct words items = { 0 };
    split_export_list(export_list ?: "ALL", &items);
    bool all = words_contain_in_any_case(&items, "ALL");
    if (all &&
        (words_contain_in_any_case(&items, "NONE") || words_contain_in_any_case(&items, "NIL")))
        return error_set(err, EINVAL, "--export: ALL cannot go with NONE or NIL");

    bool in_a_job = getenv("SLURM_JOB_ID");
    for (char **variable = environ; *variable; variable++)
        if ((all || always_passes(*variable)) && strchr(*variable, '=') &&
            !(in_a_job && describes_a_job(*variable)))
            words_add(environment, *variable);

    for (size_t i = 0; i < items.count; i++) {
        const char *item = items.items[i];
        const char *inherited = getenv(item);
        if (*item == '=')
            return error_set(err, EINVAL, "--export: \"%s\" has no name before the =", item);
        if (strchr(item, '='))
            set_variable(environment, xstrdup(item));
        else if (inherited)
            set_variable(environment, xasprintf("%s=%s", item, inherited));
    }
    return 0;
}

static void add_limits(JobContext *context)
{
    context->limits = xcalloc(ARRAY_LENGTH(propagated_limits), sizeof(ResourceLimit *));
    for (size_t i = 0; i < ARRAY_LENGTH(propagated_limits); i++) {
        struct rlimit current;
        if (getrlimit(propagated_limits[i], &current) < 0)
            continue;
        ResourceLimit *limit = xcalloc(1, sizeof *limit);
        resource_limit__init(limit);
        limit->resource = (uint32_t)propagated_limits[i];
        limit->soft = current.rlim_cur;
        context->limits[context->n_limits++] = limit;
    }
}

int context_build(const char *export_list, const struct words *arguments, JobContext **out,
                  struct error *err)
{
    autowords struct words environment = { 0 };
    if (build_environment(export_list, &environment, err) < 0)
        return -err->code;

    JobContext *context = xcalloc(1, sizeof *context);
    job_context__init(context);
    context->environment = environment.items;
    context->n_environment = environment.count;
    environment = (struct words){ 0 };

    struct words copies = { 0 };
    for (size_t i = 0; i < arguments->count; i++)
        words_add(&copies, arguments->items[i]);
    context->arguments = copies.items;
    context->n_arguments = copies.count;

    context->umask = umask(0);
    umask(context->umask);
    add_limits(context);
    *out = context;
    return 0;
}
