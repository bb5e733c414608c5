#include "cli/step/counts.h"

#include <string.h>

#include "common/hostlist.h"
#include "common/memory.h"
#include "common/units.h"

/* The nodes that a step may use. */
struct room {
    uint32_t *cpus; /* Of each: those that are required first, then the largest. */
    uint32_t count;
    uint32_t required;
};

struct step_defaults step_defaults_of(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    struct step_defaults defaults = {
        .nodes = (uint32_t)job->status->n_shares,
        .tasks_per_node = request->tasks_per_node,
        .cpus_per_task = request->cpus_per_task,
    };
    if (request->tasks || request->tasks_per_node || request->tasks_per_gpu)
        for (size_t i = 0; i < job->status->n_shares; i++)
            defaults.tasks += job->status->shares[i]->tasks;
    return defaults;
}

int step_defaults_read_environment(struct step_defaults *defaults, struct error *err)
{
    const struct {
        const char *name;
        uint32_t *count;
    } variables[] = {
        { "SLURM_NNODES", &defaults->nodes },
        { "SLURM_NPROCS", &defaults->tasks },
        { "SLURM_NTASKS", &defaults->tasks },
        { "SLURM_NTASKS_PER_NODE", &defaults->tasks_per_node },
        { "SLURM_CPUS_PER_TASK", &defaults->cpus_per_task },
        { "SRUN_CPUS_PER_TASK", &defaults->cpus_per_task },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *text = getenv(variables[i].name);
        uint64_t count = 0;
        if (!text || !*text)
            continue;
        if (parse_count(text, 1, INT32_MAX, &count, err) < 0)
            return error_prefix(err, "%s", variables[i].name);
        *variables[i].count = (uint32_t)count;
    }
    return 0;
}

static bool lists(const struct hostlist *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], name) == 0)
            return true;
    return false;
}

static int largest_first(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left < right) - (left > right);
}

/* Lists that are faulty, or name other nodes than the job's, are for the head to refuse. */
static struct room survey(const StepRequest *request, const JobStatus *status)
{
    cleanup_with(hostlist_clear) struct hostlist required = { 0 };
    cleanup_with(hostlist_clear) struct hostlist excluded = { 0 };
    struct error ignored;
    hostlist_expand(request->required_nodes ?: "", &required, &ignored);
    hostlist_expand(request->excluded_nodes ?: "", &excluded, &ignored);

    struct room room = { .cpus = xcalloc(status->n_shares + 1, sizeof *room.cpus) };
    for (size_t i = request->first_node; i < status->n_shares; i++) {
        const Share *share = status->shares[i];
        if (lists(&excluded, share->node))
            continue;
        uint32_t place = lists(&required, share->node) ? room.required++ : room.count;
        room.cpus[room.count++] = room.cpus[place];
        room.cpus[place] = share->cpus;
    }
    qsort(room.cpus + room.required, room.count - room.required, sizeof *room.cpus, largest_first);
    return room;
}

static uint32_t least(uint64_t a, uint32_t b)
{
    return a < b ? (uint32_t)a : b;
}

/* How many tasks so many nodes hold, with at most `per_node` on each unless that is 0. */
static uint64_t capacity(const struct room *room, const StepRequest *request, uint32_t per_node)
{
    uint64_t tasks = 0;
    for (uint32_t i = 0; i < least(request->max_nodes, room->count); i++) {
        uint32_t fitting =
            request->overcommit ? INT32_MAX : room->cpus[i] / (request->cpus_per_task ?: 1);
        tasks += least(fitting, per_node ?: INT32_MAX);
    }
    return tasks;
}

/* Those that have the CPUs for a task; at least 1, so that the head says what is short. */
static uint32_t count_usable(const struct room *room, const StepRequest *request)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < room->count; i++)
        count += request->overcommit || room->cpus[i] >= request->cpus_per_task;
    return count ?: 1;
}

static void settle_nodes(StepRequest *request, uint32_t inherited, const struct room *room)
{
    uint32_t nodes = request->min_nodes;
    if (!nodes && request->tasks && request->tasks_per_node)
        nodes = (request->tasks - 1) / request->tasks_per_node + 1;
    else if (!nodes)
        nodes = room->required ?: least(inherited, count_usable(room, request));
    if (!request->min_nodes)
        request->min_nodes = request->max_nodes = nodes > room->required ? nodes : room->required;

    /* Tasks that do not fit on the inherited nodes, or on those named, spread to others. */
    while (request->tasks && !request->has_min_nodes && request->max_nodes < room->count &&
           capacity(room, request, request->tasks_per_node) < request->tasks)
        request->min_nodes = ++request->max_nodes;
    if (request->tasks) {
        request->min_nodes = least(request->min_nodes, request->tasks);
        request->max_nodes = least(request->max_nodes, request->tasks);
    }
}

static void settle_tasks(StepRequest *request, struct step_defaults defaults,
                         const struct room *room, bool was_shaped)
{
    uint32_t nodes = least(request->max_nodes, room->count);
    uint64_t filled = (uint64_t)nodes * defaults.tasks_per_node;
    uint64_t with_limit = capacity(room, request, defaults.tasks_per_node);
    if (request->tasks_per_node)
        return;
    if (!request->tasks && filled && (nodes != defaults.nodes || !defaults.tasks)) {
        request->tasks_per_node = with_limit == filled ? defaults.tasks_per_node : 0;
        return;
    }
    bool fits =
        defaults.tasks >= request->min_nodes && defaults.tasks <= capacity(room, request, 0);
    if (!request->tasks && (fits || !was_shaped)) {
        request->tasks = defaults.tasks;
        request->min_nodes = least(request->min_nodes, request->tasks ?: INT32_MAX);
        request->max_nodes = least(request->max_nodes, request->tasks ?: INT32_MAX);
    }
    if (request->tasks && request->tasks <= with_limit)
        request->tasks_per_node = defaults.tasks_per_node;
}

void step_counts_settle(StepRequest *request, struct step_defaults defaults,
                        const JobStatus *status)
{
    bool was_shaped = request->min_nodes || request->cpus_per_task || request->required_nodes ||
                      request->excluded_nodes || request->first_node;
    struct room room = survey(request, status);
    request->has_min_nodes = request->min_nodes > 0;
    request->cpus_per_task = request->cpus_per_task ?: defaults.cpus_per_task;
    settle_nodes(request, defaults.nodes, &room);
    settle_tasks(request, defaults, &room, was_shaped);
    free(room.cpus);

    if (!request->tasks && request->min_nodes == request->max_nodes)
        request->tasks =
            least((uint64_t)request->min_nodes * (request->tasks_per_node ?: 1), INT32_MAX);
    request->has_min_nodes = request->has_max_nodes = request->min_nodes > 0;
    request->has_tasks = request->tasks > 0;
    request->has_tasks_per_node = request->tasks_per_node > 0;
    request->has_cpus_per_task = request->cpus_per_task > 0;
}
