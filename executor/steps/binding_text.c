/* Shows where a task runs. */
#include "common/memory.h"
#include "executor/steps/binding_plan.h"

static struct id_set cores_used(const Lodging *lodging, const struct place *place, uint32_t socket)
{
    struct id_set cores = { 0 };
    for (size_t i = 0; i < lodging->n_cpus; i++)
        if (lodging->cpus[i]->socket == socket &&
            id_set_has(&place->cpus, lodging->cpus[i]->number))
            id_set_add(&cores, lodging->cpus[i]->core);
    return cores;
}

/* bound to socket 1[core 0-1]: [. . . .][B B . .] CPU 4-5 */
static void show_cpus(const struct binding_plan *plan, const struct place *place, FILE *out)
{
    const Lodging *lodging = plan->lodging;
    const char *before = plan->binds_cpus ? "bound to " : "may use ";
    for (uint32_t socket = 0; socket < lodging->n_cores_on_socket; socket++) {
        struct id_set cores = cores_used(lodging, place, socket);
        autofree char *list = id_set_format(&cores);
        if (*list) {
            fprintf(out, "%ssocket %u[core %s]", before, socket, list);
            before = ", ";
        }
    }
    fputs(": ", out);
    for (uint32_t socket = 0; socket < lodging->n_cores_on_socket; socket++) {
        struct id_set cores = cores_used(lodging, place, socket);
        for (uint32_t core = 0; core < lodging->cores_on_socket[socket]; core++)
            fprintf(out, "%c%c", core ? ' ' : '[', id_set_has(&cores, core) ? 'B' : '.');
        fputc(']', out);
    }
    autofree char *numbers = id_set_format(&place->cpus);
    fprintf(out, " CPU %s\n", numbers);
}

static void show_memory(const struct binding_plan *plan, const struct place *place, FILE *out)
{
    autofree char *nodes = id_set_format(&place->memory_nodes);
    if (!*nodes)
        fputs("takes memory from any NUMA node\n", out);
    else
        fprintf(out, "takes memory %s from NUMA node %s\n",
                plan->run->binding->memory_is_preferred ? "first" : "only", nodes);
}

static void show_gpus(const struct binding_plan *plan, const struct place *place, FILE *out)
{
    struct id_set on_node = { 0 };
    for (uint32_t i = 0; i < plan->lodging->n_gpus; i++)
        if (id_set_has(&place->gpus, i))
            id_set_add(&on_node, plan->lodging->gpus[i]->index);
    autofree char *gpus = id_set_format(&on_node);
    fprintf(out, "sees %s%s\n", *gpus ? "GPU " : "no GPU", gpus);
}

char *binding_describe(const struct binding_plan *plan, unsigned task)
{
    const Binding *binding = plan->run->binding;
    const struct {
        bool is_wanted;
        void (*show)(const struct binding_plan *plan, const struct place *place, FILE *out);
    } lines[] = {
        { binding->shows_cpus, show_cpus },
        { binding->shows_memory, show_memory },
        { binding->shows_gpus, show_gpus },
    };
    const char *host = plan->lodging->allocation->job->status->shares[plan->lodging->share]->node;
    char *text = NULL;
    size_t length = 0;
    FILE *out = xmemstream(&text, &length);
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        if (lines[i].is_wanted) {
            fprintf(out, "[%s] rank %u ", host, plan->node->ranks[task]);
            lines[i].show(plan, &plan->places[task], out);
        }
    }
    fclose(out);
    return text;
}
