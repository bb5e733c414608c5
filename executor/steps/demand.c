#include "executor/steps/demand.h"

#include <string.h>
#include <sys/param.h>

#include "common/hostlist.h"
#include "common/memory.h"

/* Marks the shares that the list names. */
static int mark_nodes(const JobStatus *job, const char *list, bool must_exist, bool *marks,
                      struct error *err)
{
    cleanup_with(hostlist_clear) struct hostlist hosts = { 0 };
    if (hostlist_expand(list ?: "", &hosts, err) < 0)
        return -err->code;
    for (size_t i = 0; i < hosts.count; i++) {
        size_t share = 0;
        while (share < job->n_shares && strcmp(job->shares[share]->node, hosts.names[i]) != 0)
            share++;
        if (share < job->n_shares)
            marks[share] = true;
        else if (must_exist)
            return error_set(err, EINVAL, "%s is not one of the job's nodes", hosts.names[i]);
    }
    return 0;
}

static int list_rooms(const StepRequest *request, const JobStatus *job, struct room *rooms,
                      size_t *count, struct error *err)
{
    autofree bool *required = xcalloc(job->n_shares, sizeof *required);
    autofree bool *excluded = xcalloc(job->n_shares, sizeof *excluded);
    if (mark_nodes(job, request->required_nodes, true, required, err) < 0 ||
        mark_nodes(job, request->excluded_nodes, false, excluded, err) < 0)
        return -err->code;
    *count = 0;
    for (uint32_t i = 0; i < job->n_shares; i++) {
        if (i >= request->first_node && !excluded[i])
            rooms[(*count)++] = (struct room){ .share = i,
                                               .is_required = required[i],
                                               .job_tasks = job->shares[i]->tasks };
        else if (required[i])
            return error_set(err, EINVAL, "--nodelist asks for %s, which --%s leaves out",
                             job->shares[i]->node, excluded[i] ? "exclude" : "relative");
    }
    if (*count == 0)
        return error_set(err, EINVAL, "--%s leaves none of the job's nodes",
                         request->first_node >= job->n_shares ? "relative" : "exclude");
    return 0;
}

/* Returns how many nodes are required. A list of more than the step can use is one to choose from.
 */
static uint32_t settle_required(struct room *rooms, size_t *count, uint32_t most_nodes)
{
    uint32_t required = 0;
    for (size_t i = 0; i < *count; i++)
        required += rooms[i].is_required;
    if (required <= most_nodes)
        return required;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        if (rooms[i].is_required) {
            rooms[kept] = rooms[i];
            rooms[kept++].is_required = false;
        }
    }
    *count = kept;
    return 0;
}

static uint32_t usual_nodes(const StepRequest *request, const struct demand *demand,
                            uint32_t required)
{
    if (request->tasks &&
        (request->tasks_per_node || request->sharing == STEP_REQUEST__SHARING__EXACT))
        return demand->least_nodes;
    if (!request->max_nodes && (required || request->min_nodes || demand->gpus))
        return demand->least_nodes;
    return demand->most_nodes;
}

int demand_read(const StepRequest *request, const JobStatus *job, struct demand *demand,
                struct room *rooms, size_t *count, struct error *err)
{
    if (list_rooms(request, job, rooms, count, err) < 0)
        return -err->code;
    uint32_t tasks_or_any = request->tasks ?: UINT32_MAX;
    uint32_t most = MIN(request->max_nodes ?: UINT32_MAX, tasks_or_any);
    uint32_t required = settle_required(rooms, count, most);
    uint32_t least = MAX(MAX(MIN(request->min_nodes, most), required), 1);
    if (least > *count)
        return error_set(err, EINVAL, "the step asks for %u nodes, and only %zu of the job's %s",
                         least, *count, *count == 1 ? "is open to it" : "are open to it");
    most = MIN(most, (uint32_t)*count);
    if (request->tasks_per_node && request->tasks > (uint64_t)request->tasks_per_node * most)
        return error_set(err, EINVAL,
                         "%u tasks are more than %u on each node, of which there %s %u",
                         request->tasks, request->tasks_per_node, most == 1 ? "is" : "are", most);

    bool counts_gpus = request->gpus && request->gpus->per == GRES_REQUEST__PER__JOB;
    *demand = (struct demand){ .least_nodes = least,
                               .most_nodes = most,
                               .tasks = request->tasks,
                               .tasks_per_node = request->tasks_per_node ?: 1,
                               .gpus = counts_gpus ? request->gpus->count : 0 };
    demand->usual_nodes = usual_nodes(request, demand, required);
    /* Otherwise the number of its tasks would depend on which other steps happen to be running. */
    if (!request->tasks && !request->min_nodes && !request->max_nodes)
        demand->least_nodes = demand->usual_nodes;
    return 0;
}
