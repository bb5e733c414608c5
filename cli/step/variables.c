#include "cli/step/variables.h"

#include <string.h>

#include "cli/words.h"
#include "common/hostlist.h"
#include "common/job_environment.h"

static char *step_node_list(const JobStatus *status, const StepLayout *layout)
{
    autofree const char **names = xcalloc(layout->n_nodes, sizeof *names);
    for (size_t i = 0; i < layout->n_nodes; i++)
        names[i] = status->shares[layout->nodes[i]->share]->node;
    return hostlist_compress(names, layout->n_nodes);
}

static void describe_layout(const JobStatus *status, const StepLayout *layout)
{
    autofree char *nodes = step_node_list(status, layout);
    autofree uint32_t *tasks_on = xcalloc(layout->n_nodes, sizeof *tasks_on);
    for (size_t i = 0; i < layout->n_nodes; i++)
        tasks_on[i] = (uint32_t)layout->nodes[i]->n_ranks;
    environment_set_number("SLURM_STEP_ID", layout->id);
    environment_set_number("SLURM_STEPID", layout->id);
    environment_set("SLURM_STEP_NODELIST", nodes);
    environment_set_number("SLURM_STEP_NUM_NODES", layout->n_nodes);
    environment_set_number("SLURM_STEP_NUM_TASKS", layout->tasks);
    environment_set_per_node("SLURM_STEP_TASKS_PER_NODE", tasks_on, layout->n_nodes);
}

static void replace_counts(const StepRequest *request, const StepLayout *layout)
{
    environment_set_number("SLURM_NNODES", layout->n_nodes);
    environment_set_number("SLURM_NTASKS", layout->tasks);
    environment_set_number("SLURM_NPROCS", layout->tasks);
    environment_set("SLURM_TASKS_PER_NODE", getenv("SLURM_STEP_TASKS_PER_NODE"));
    if (request->tasks_per_node)
        environment_set_number("SLURM_NTASKS_PER_NODE", request->tasks_per_node);
    else
        unsetenv("SLURM_NTASKS_PER_NODE");
    if (request->cpus_per_task) {
        autofree char *per_task = xasprintf("cpu=%u", request->cpus_per_task);
        environment_set_number("SLURM_CPUS_PER_TASK", request->cpus_per_task);
        environment_set("SLURM_TRES_PER_TASK", per_task);
    }
    environment_suggest_threads(request->cpus_per_task);
}

static void remove_misleading(void)
{
    static const char *const bindings[] = { "SLURM_CPU_BIND", "SLURM_MEM_BIND", "SLURM_GPU_BIND" };
    unsetenv("SLURM_EXTERNAL_LAUNCHER");
    for (size_t i = 0; i < ARRAY_LENGTH(bindings); i++) {
        const char *rule = getenv(bindings[i]);
        if (rule && (strcasestr(rule, "map") || strcasestr(rule, "mask")))
            unsetenv(bindings[i]);
    }
}

/* The variables are set in this process's own environment, which is swapped for the while. */
void variables_describe_step(const struct step_plan *plan, const Allocation *allocation,
                             const StepLayout *layout)
{
    JobContext *context = plan->context;
    autowords struct words given = { context->environment, context->n_environment };
    size_t count = 0;
    while (environ[count])
        count++;
    environment_replace(environ, count); /* Into a list that setenv() will not reuse. */
    char **own = environ;

    environment_replace(given.items, given.count);
    autofree char **borrowing = environ;
    environment_describe_job(allocation);
    describe_layout(allocation->job->status, layout);
    if (!plan->keeps_counts)
        replace_counts(plan->request, layout);
    remove_misleading();
    /* Open MPI takes it to mean that there is a server, and will not run alone. */
    if (plan->has_terminal && !plan->offers_mpi)
        unsetenv("SLURM_STEP_ID");

    struct words described = { 0 };
    for (char **variable = environ; *variable; variable++)
        words_add(&described, *variable);
    context->environment = described.items;
    context->n_environment = described.count;
    environ = own;
}
