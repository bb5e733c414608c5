/* Puts the calling process in its task's place. */
#include <linux/mempolicy.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/memory.h"
#include "executor/steps/binding_plan.h"

static int set_affinity(const struct id_set *cpus, struct error *err)
{
    if (sched_setaffinity(0, sizeof cpus->words, (const cpu_set_t *)cpus->words) == 0)
        return 0;
    int code = errno;
    autofree char *list = id_set_format(cpus);
    return error_set(err, code, "cannot bind the task to CPU %s: %s", list, strerror(code));
}

static long set_policy(int mode, const struct id_set *nodes)
{
    return syscall(SYS_set_mempolicy, mode, nodes->words, (unsigned long)ID_LIMIT);
}

static int set_memory_policy(const struct id_set *nodes, bool preferred, struct error *err)
{
    unsigned count = id_set_count(nodes);
    /* Before Linux 5.15 only one node can be preferred, which is then the first. */
    if (count == 0 || (preferred && count > 1 && set_policy(MPOL_PREFERRED_MANY, nodes) == 0))
        return 0;
    /* A kernel without the call has one node. */
    if (set_policy(preferred ? MPOL_PREFERRED : MPOL_BIND, nodes) == 0 || errno == ENOSYS)
        return 0;
    int code = errno;
    autofree char *list = id_set_format(nodes);
    return error_set(err, code, "cannot bind the task's memory to NUMA node %s: %s", list,
                     strerror(code));
}

static void append_item(char **list, const char *item)
{
    autofree char *before = *list;
    *list = xasprintf("%s%s%s", before, *before ? "," : "", item);
}

static int set_gpu_variables(const struct binding_plan *plan, const struct place *place,
                             struct error *err)
{
    const StepNode *node = plan->node;
    /* They would describe the node on which srun runs. */
    unsetenv("SLURM_GPUS_ON_NODE");
    unsetenv("SLURM_STEP_GPUS");
    if (plan->lodging->n_gpus == 0)
        return 0;

    autofree char *visible = xstrdup("");
    autofree char *indexes = xstrdup("");
    autofree char *count = xasprintf("%zu", node->n_gpus);
    for (size_t i = 0; i < node->n_gpus; i++) {
        const Gpu *gpu = plan->lodging->gpus[node->gpus[i]];
        autofree char *index = xasprintf("%u", gpu->index);
        append_item(&indexes, index);
        if (id_set_has(&place->gpus, node->gpus[i]))
            append_item(&visible, gpu->visible_as);
    }
    if (setenv("CUDA_VISIBLE_DEVICES", visible, true) < 0 ||
        setenv("SLURM_STEP_GPUS", indexes, true) < 0 ||
        setenv("SLURM_GPUS_ON_NODE", count, true) < 0)
        return error_from_errno(err, "cannot set the task's variables for GPUs");
    return 0;
}

int binding_enter(const struct binding_plan *plan, unsigned task, struct error *err)
{
    const struct place *place = &plan->places[task];
    if (set_affinity(&place->cpus, err) < 0 ||
        set_memory_policy(&place->memory_nodes, plan->run->binding->memory_is_preferred, err) < 0 ||
        set_gpu_variables(plan, place, err) < 0)
        return -err->code;
    /* One write, so that the lines of tasks that share a file do not mix. */
    autofree char *text = binding_describe(plan, task);
    if (*text && write(STDERR_FILENO, text, strlen(text)) < 0)
        return error_from_errno(err, "cannot show the task's binding");
    return 0;
}
