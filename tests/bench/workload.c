#include "workload.h"

#include <math.h>

#include "common/message.h"

uint32_t draw(GRand *dice, uint32_t low, uint32_t high)
{
    uint32_t drawn = (uint32_t)exp(g_rand_double_range(dice, log(low), log(high + 1.0)));
    return CLAMP(drawn, low, high);
}

static void ask_for_gpus(GRand *dice, struct draft *out)
{
    out->gpus = (GresRequest)GRES_REQUEST__INIT;
    out->gpus.name = "gpu";
    out->gpus.count = draw(dice, 1, 4);
    out->gres[0] = &out->gpus;
    out->request.gres = out->gres;
    out->request.n_gres = 1;
}

void workload_next(const struct workload *workload, uint32_t nodes, struct draft *out)
{
    GRand *dice = workload->dice;
    uint32_t cpus = workload->node_cpus;
    JobRequest *request = &out->request;
    *request = (JobRequest)JOB_REQUEST__INIT;
    snprintf(out->name, sizeof out->name, "run-%u", g_rand_int(dice));
    request->name = out->name;
    request->submit_host = "login1";
    request->submit_dir = request->work_dir = "/tmp";
    MESSAGE_SET(request, time_limit_s, 60 * draw(dice, 5, 48 * 60));

    int kind = g_rand_int_range(dice, 0, 1000);
    if (kind < 700) {
        MESSAGE_SET(request, cpus_per_task, draw(dice, 1, cpus));
        uint32_t memory = request->cpus_per_task * draw(dice, 200, 2 * workload->mib_per_cpu);
        MESSAGE_SET(request, memory_per_node_mib, MIN(memory, cpus * workload->mib_per_cpu));
    } else if (kind < 870) {
        MESSAGE_SET(request, tasks, draw(dice, 2, MIN(nodes, 16) * cpus));
        MESSAGE_SET(request, memory_per_cpu_mib, draw(dice, 200, workload->mib_per_cpu));
    } else {
        uint32_t most = kind == 999 ? MAX(nodes / 10, 2) : MIN(nodes, 32);
        MESSAGE_SET(request, min_nodes, draw(dice, kind == 999 ? MAX(most / 4, 2) : 2, most));
        MESSAGE_SET(request, max_nodes, request->min_nodes);
        MESSAGE_SET(request, tasks_per_node, g_rand_boolean(dice) ? cpus : cpus / 2);
        MESSAGE_SET(request, memory_per_cpu_mib, draw(dice, 200, workload->mib_per_cpu));
    }
    if (workload->has_special_nodes && kind < 80)
        ask_for_gpus(dice, out);
    else if (workload->has_special_nodes && kind < 110)
        request->constraint = "fat";
}
