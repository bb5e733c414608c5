#include "scheduler/core/gres_admission.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static char *name_of(const GresRequest *want)
{
    return xasprintf("%.64s%s%.64s", want->name, want->type ? ":" : "", want->type ?: "");
}

static int check_entry(const JobRequest *request, size_t index, struct error *err)
{
    const GresRequest *want = request->gres[index];
    autofree char *name = name_of(want);
    bool is_plain = want->per == GRES_REQUEST__PER__NODE && strcmp(want->name, GPU) != 0;
    uint64_t most = is_plain ? MAX_GRES_COUNT : MAX_JOB_COUNT;
    if (want->count == 0 || want->count > most)
        return error_set(err, ERANGE, "a job may ask for 1 to %" PRIu64 " of %s", most, name);
    if (want->per > GRES_REQUEST__PER__TASK)
        return error_set(err, EINVAL, "%s is not counted by node, job or task", name);
    for (size_t i = 0; i < index; i++) {
        const GresRequest *other = request->gres[i];
        bool same_name = strcmp(other->name, want->name) == 0;
        if (same_name && (other->per != want->per || g_strcmp0(other->type, want->type) == 0))
            return error_set(err, EINVAL, "%s is asked for twice; give one count", name);
        if (other->per == GRES_REQUEST__PER__JOB && want->per == GRES_REQUEST__PER__JOB &&
            request->min_nodes > 1)
            return error_set(err, ENOTSUP,
                             "--gpus takes several types only for a job of one node; use "
                             "--gpus-per-node");
    }
    uint32_t nodes = MIN(request->min_nodes, request->tasks ?: UINT32_MAX);
    if (want->per == GRES_REQUEST__PER__JOB && nodes > want->count)
        return error_set(err, EINVAL,
                         "each of the job's %u nodes needs one of %s, and it asks for %" PRIu64
                         " in all; ask for more, or for fewer nodes",
                         nodes, name, want->count);
    return 0;
}

static int check_per_gpu(const JobRequest *request, struct error *err)
{
    uint64_t gpus = 0;
    GresRequest__Per per = GRES_REQUEST__PER__NODE;
    for (size_t i = 0; i < request->n_gres; i++)
        if (strcmp(request->gres[i]->name, GPU) == 0) {
            gpus += request->gres[i]->count;
            per = request->gres[i]->per;
        }
    if (!gpus && (request->cpus_per_gpu || request->memory_per_gpu_mib || request->tasks_per_gpu))
        return error_set(err, EINVAL,
                         "the job counts CPUs, memory or tasks by GPU, but has no GPU");
    if (request->cpus_per_gpu > UINT16_MAX)
        return error_set(err, ERANGE, "no node has more than %d CPUs", UINT16_MAX);
    if (!request->tasks_per_gpu)
        return 0;
    uint64_t tasks = gpus * request->tasks_per_gpu;
    if (per == GRES_REQUEST__PER__TASK || request->tasks_per_node)
        return error_set(err, EINVAL,
                         "--ntasks-per-gpu excludes --gpus-per-task and --ntasks-per-node");
    if (tasks > MAX_JOB_COUNT || tasks * request->min_nodes > MAX_JOB_COUNT)
        return error_set(err, ERANGE, "a job may have at most %d tasks", MAX_JOB_COUNT);
    if (per == GRES_REQUEST__PER__JOB && request->tasks > tasks)
        return error_set(err, EINVAL,
                         "%" PRIu64 " GPU(s) at --ntasks-per-gpu=%u take %" PRIu64
                         " task(s), and the job has %u; change one of them",
                         gpus, request->tasks_per_gpu, tasks, request->tasks);
    return 0;
}

int gres_check_request(const JobRequest *request, struct error *err)
{
    if (request->n_gres > MAX_NODE_GRES)
        return error_set(err, E2BIG, "a job may ask for at most %d kinds and types of resource",
                         MAX_NODE_GRES);
    for (size_t i = 0; i < request->n_gres; i++)
        if (check_entry(request, i, err) < 0)
            return -err->code;
    return check_per_gpu(request, err);
}

static int refuse_absent(const struct demand *demand, const GresRequest *want, const GArray *offers,
                         struct error *err)
{
    struct spelling spelling = { .typed = want->type ?: want->name };
    for (unsigned i = 0; i < offers->len; i++) {
        const struct site_node *node = g_array_index(offers, struct offer, i).node->config;
        for (const struct site_gres *gres = node->gres; gres < node->gres + node->gres_count;
             gres++)
            if (!want->type)
                spelling_offer(&spelling, gres->name);
            else if (gres->type && strcmp(gres->name, want->name) == 0)
                spelling_offer(&spelling, gres->type);
    }
    autofree char *name = name_of(want);
    autofree char *advice = spelling.nearest ? xasprintf("did you mean %s?", spelling.nearest)
                                             : xstrdup("sinfo -o \"%P %G\" lists what there is");
    return error_set(err, ENOSPC, "no node that the job may use in partition %s has any %s; %s",
                     demand->partition->name, name, advice);
}

static int explain_entry(const struct demand *demand, unsigned index, const GArray *offers,
                         struct error *err)
{
    int64_t largest = 0, total = 0;
    for (unsigned i = 0; i < offers->len; i++) {
        const struct offer *offer = &g_array_index(offers, struct offer, i);
        int64_t count = gres_view(demand->wants, offer->node, offer->room).gres[index];
        largest = MAX(largest, count);
        total += count;
    }
    const GresRequest *want = demand->wants.items[index];
    if (largest == 0)
        return refuse_absent(demand, want, offers, err);

    autofree char *name = name_of(want);
    int64_t in_all = (int64_t)want->count;
    if (want->per != GRES_REQUEST__PER__JOB)
        in_all *= want->per == GRES_REQUEST__PER__NODE
                      ? demand_least_nodes(demand)
                      : demand_tasks(demand, demand_least_nodes(demand));
    uint32_t units = demand_even_units(demand, MIN(demand->max_nodes, offers->len));
    int64_t on_one = demand_gres(demand, demand_portion(demand, units), index);
    if (in_all > total && demand->max_nodes > 1 &&
        (want->per == GRES_REQUEST__PER__JOB || (int64_t)want->count <= largest))
        return error_set(err, ENOSPC,
                         "the job needs %" PRId64 " of %s, and the nodes that it may use in "
                         "partition %s have %" PRId64,
                         in_all, name, demand->partition->name, total);
    if (on_one <= largest)
        return 0;
    return error_set(err, ENOSPC,
                     "the job needs %" PRId64 " of %s on one node%s, and the most that it can have "
                     "in partition %s is %" PRId64,
                     on_one, name,
                     demand->spread == want && !demand->deals_gres && demand->max_nodes > 1
                         ? " (they are spread as its tasks are)"
                         : "",
                     demand->partition->name, largest);
}

int gres_explain_misfit(const struct demand *demand, const GArray *offers, struct error *err)
{
    for (unsigned i = 0; i < demand->wants.count; i++)
        if (explain_entry(demand, i, offers, err) < 0)
            return -err->code;
    return 0;
}
