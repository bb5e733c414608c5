/* Deals a step's CPUs on one node out to its tasks. */
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "executor/steps/binding_plan.h"

/* One of the step's CPUs. */
struct slot {
    const Cpu *cpu;
    unsigned core;   /* Counted over the step's, from 0. */
    unsigned thread; /* Counted over the step's on its core. */
    unsigned domain; /* Its socket, or for ldoms its memory node; counted over the step's. */
    bool is_offered;
    bool is_dealt;
};

struct deal {
    const Binding *binding;
    unsigned tasks;
    unsigned cpus_per_task;
    struct slot *slots;
    unsigned count;
    unsigned cores;
    unsigned domains;
};

static bool on_one_core(const Cpu *a, const Cpu *b)
{
    return a->socket == b->socket && a->core == b->core;
}

static bool in_one_domain(const Binding *binding, const Cpu *a, const Cpu *b)
{
    if (binding->cpu_rule == BINDING__CPU_RULE__MEMORY_NODES)
        return a->memory_node == b->memory_node;
    return a->socket == b->socket;
}

static void list_slots(struct deal *deal, const Lodging *lodging, const StepNode *node)
{
    bool first_threads_only =
        deal->binding->one_thread_per_core && deal->binding->cpu_rule != BINDING__CPU_RULE__UNBOUND;
    for (size_t i = 0; i < node->n_cpus; i++) {
        const Cpu *cpu = lodging->cpus[node->cpus[i]];
        const struct slot *last = deal->count ? &deal->slots[deal->count - 1] : NULL;
        bool is_sibling = last && on_one_core(last->cpu, cpu);
        if (is_sibling && (first_threads_only || last->cpu->number == cpu->number))
            continue;
        deal->cores += !is_sibling;
        deal->domains += !last || !in_one_domain(deal->binding, last->cpu, cpu);
        deal->slots[deal->count++] = (struct slot){ .cpu = cpu,
                                                    .core = deal->cores - 1,
                                                    .thread = is_sibling ? last->thread + 1 : 0,
                                                    .domain = deal->domains - 1 };
    }
}

/* Offers `wanted` CPUs of these cores, one from each before a second from any. Returns whether
 * they had as many. */
static bool offer_from(struct deal *deal, unsigned first_core, unsigned end_core, uint64_t wanted)
{
    bool found = true;
    for (unsigned thread = 0; wanted > 0 && found; thread++) {
        found = false;
        for (struct slot *slot = deal->slots; slot < deal->slots + deal->count && wanted; slot++) {
            if (slot->thread == thread && slot->core >= first_core && slot->core < end_core) {
                slot->is_offered = found = true;
                wanted--;
            }
        }
    }
    return wanted == 0;
}

/* Picks the CPUs to deal from: as few on one core as can be, and no core for two tasks if the
 * cores can be divided among them. */
static void offer(struct deal *deal)
{
    uint64_t wanted = (uint64_t)deal->tasks * deal->cpus_per_task;
    bool divides = wanted > deal->cores;
    for (unsigned task = 0; divides && task < deal->tasks; task++)
        divides = offer_from(deal, task * deal->cores / deal->tasks,
                             (task + 1) * deal->cores / deal->tasks, deal->cpus_per_task);
    if (divides)
        return;
    for (unsigned i = 0; i < deal->count; i++)
        deal->slots[i].is_offered = false;
    offer_from(deal, 0, deal->cores, MAX(wanted, deal->cores));
}

static bool is_left_in(const struct slot *slot, unsigned domain)
{
    return slot->domain == domain && slot->is_offered && !slot->is_dealt;
}

/* The first domain, from this one on and around, that has `count` CPUs left; or else -1. */
static int find_domain(const struct deal *deal, unsigned from, unsigned count)
{
    for (unsigned i = 0; i < deal->domains; i++) {
        unsigned domain = (from + i) % deal->domains, left = 0;
        for (unsigned j = 0; j < deal->count; j++)
            left += is_left_in(&deal->slots[j], domain);
        if (left >= count)
            return (int)domain;
    }
    return -1;
}

/* Takes a CPU from this domain or a later one, and starts over once all are dealt. */
static const struct slot *take(struct deal *deal, unsigned from)
{
    if (find_domain(deal, from, 1) < 0) {
        for (unsigned i = 0; i < deal->count; i++)
            deal->slots[i].is_dealt = false;
        from = 0;
    }
    unsigned domain = (unsigned)find_domain(deal, from, 1);
    struct slot *slot = deal->slots;
    while (!is_left_in(slot, domain))
        slot++;
    slot->is_dealt = true;
    return slot;
}

static bool binds_to_domains(const Binding *binding)
{
    return binding->cpu_rule == BINDING__CPU_RULE__SOCKETS ||
           binding->cpu_rule == BINDING__CPU_RULE__MEMORY_NODES;
}

/* Adds the CPU, and the others that the rule binds along with it. */
static void add_with_neighbours(const struct deal *deal, const struct slot *own, struct id_set *set)
{
    for (const struct slot *slot = deal->slots; slot < deal->slots + deal->count; slot++)
        if (slot == own || (binds_to_domains(deal->binding) && slot->domain == own->domain) ||
            (deal->binding->cpu_rule == BINDING__CPU_RULE__CORES && slot->core == own->core))
            id_set_add(set, slot->cpu->number);
}

/* How many tasks a domain gets before it is the next one's turn. */
static unsigned tasks_per_turn(const struct deal *deal)
{
    const Binding *binding = deal->binding;
    if (binding->over_sockets == SPREAD__CYCLIC)
        return 1;
    if (binding->tasks_per_socket)
        return binding->tasks_per_socket;
    if (binds_to_domains(binding) && !binding->has_over_sockets)
        return howmany(deal->tasks, deal->domains);
    return UINT_MAX;
}

static void deal_out(struct deal *deal, struct place *places)
{
    bool deals_each_cpu = deal->binding->over_sockets == SPREAD__FULLY_CYCLIC;
    unsigned each = MIN(deal->cpus_per_task, deal->count);
    unsigned domain = 0, in_this_turn = 0;
    for (unsigned task = 0; task < deal->tasks; task++) {
        int roomy = deals_each_cpu ? -1 : find_domain(deal, domain, each);
        if (roomy >= 0 && (unsigned)roomy != domain % deal->domains) {
            domain = (unsigned)roomy;
            in_this_turn = 0;
        }
        for (unsigned i = 0; i < each; i++) {
            const struct slot *slot = take(deal, domain);
            add_with_neighbours(deal, slot, &places[task].cpus);
            domain = slot->domain + deals_each_cpu;
        }
        if (!deals_each_cpu && ++in_this_turn == tasks_per_turn(deal)) {
            domain++;
            in_this_turn = 0;
        }
    }
}

/* A layout does not tell -c1 from no -c, but the step's variables do. */
static bool names_cpus_per_task(const RunTasks *run)
{
    static const char variable[] = "SLURM_CPUS_PER_TASK=";
    for (size_t i = 0; i < run->context->n_environment; i++)
        if (strncmp(run->context->environment[i], variable, strlen(variable)) == 0)
            return true;
    return run->layout->cpus_per_task > 1;
}

/* Unasked, tasks are bound only where that cannot keep one from CPUs that it was meant to use. */
static bool should_bind(const struct deal *deal, const struct binding_plan *plan)
{
    const Binding *binding = deal->binding;
    if (binding->cpu_rule != BINDING__CPU_RULE__AUTOMATIC)
        return binding->cpu_rule != BINDING__CPU_RULE__UNBOUND;
    if (deal->tasks == 1 || (uint64_t)deal->tasks * deal->cpus_per_task > deal->count)
        return false;
    return deal->tasks >= deal->cores || names_cpus_per_task(plan->run) ||
           binding->has_over_sockets || binding->tasks_per_socket;
}

void binding_deal_cpus(struct binding_plan *plan)
{
    autofree struct slot *slots = xcalloc(plan->node->n_cpus, sizeof *slots);
    struct deal deal = { .binding = plan->run->binding,
                         .tasks = (unsigned)plan->node->n_ranks,
                         .cpus_per_task = plan->run->layout->cpus_per_task ?: 1,
                         .slots = slots };
    list_slots(&deal, plan->lodging, plan->node);
    plan->binds_cpus = deal.domains > 0 && should_bind(&deal, plan);
    if (plan->binds_cpus) {
        offer(&deal);
        deal_out(&deal, plan->places);
        return;
    }
    for (unsigned task = 0; task < deal.tasks; task++)
        for (unsigned i = 0; i < deal.count; i++)
            id_set_add(&plan->places[task].cpus, slots[i].cpu->number);
}
