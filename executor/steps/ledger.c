#include "executor/steps/ledger.h"

#include <string.h>
#include <sys/param.h>

#include "common/message.h"
#include "executor/steps/demand.h"

enum {
    MAX_OVERCOMMITTED_TASKS = 4096 /* On one node. */
};

/* What steps hold of one share. */
struct account {
    bool *cpus;
    bool *gpus;
    uint32_t gpu_count;
    uint64_t memory_mib;
};

struct ledger {
    struct account *accounts;
    size_t count;
    uint32_t next_id;
};

struct booking {
    StepLayout layout; /* First, so that freeing it frees the booking. */
    bool holds_cpus;
    bool holds_gpus;
    uint64_t *memory_mib; /* For each of its nodes. */
};

/* In the order in which a shortage is looked for. */
enum resource {
    CPUS,
    GPUS,
    MEMORY
};

/* A step that is being laid out. */
struct step {
    struct ledger *ledger;
    const JobStatus *job;
    const JobRequest *job_request;
    const StepRequest *request;
    uint32_t cpus_per_task;
    uint32_t threads_per_core; /* The head's, which is the best guess for the other nodes too. */
    bool heeds_others;

    struct demand demand;
    struct room *rooms;
    size_t room_count;
};

/* The entry that has the share's GPU with this index; NULL beyond the last. */
static const GresShare *gpu_at(const Share *share, uint64_t index)
{
    for (size_t i = 0; i < share->n_gres; i++) {
        if (strcmp(share->gres[i]->name, "gpu") != 0)
            continue;
        if (index < share->gres[i]->count)
            return share->gres[i];
        index -= share->gres[i]->count;
    }
    return NULL;
}

struct ledger *ledger_new(const JobStatus *status)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    ledger->count = status->n_shares;
    ledger->accounts = xcalloc(ledger->count, sizeof *ledger->accounts);
    for (size_t i = 0; i < ledger->count; i++) {
        struct account *account = &ledger->accounts[i];
        while (gpu_at(status->shares[i], account->gpu_count))
            account->gpu_count++;
        account->cpus = xcalloc(status->shares[i]->cpus, sizeof(bool));
        account->gpus = xcalloc(account->gpu_count + 1, sizeof(bool));
    }
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++) {
        free(ledger->accounts[i].cpus);
        free(ledger->accounts[i].gpus);
    }
    free(ledger->accounts);
    free(ledger);
}

static uint32_t count_threads_per_core(const Lodging *lodging)
{
    uint32_t most = 1, threads = 1;
    for (size_t i = 1; i < lodging->n_cpus; i++) {
        const Cpu *cpu = lodging->cpus[i], *previous = lodging->cpus[i - 1];
        if (cpu->socket != previous->socket || cpu->core != previous->core)
            threads = 1;
        else
            threads += cpu->number != previous->number;
        most = MAX(most, threads);
    }
    return most;
}

/* A job that asked for whole cores always has room for its own tasks, even on a node that counted
 * its CPUs without their threads. */
static uint64_t cpus_of_a_task(const struct step *step, const Share *share)
{
    uint64_t threads = step->request->one_thread_per_core ? step->threads_per_core : 1;
    uint64_t asked = (uint64_t)share->tasks * (step->job_request->cpus_per_task ?: 1);
    if (step->job_request->one_thread_per_core && asked)
        threads = MIN(threads, MAX(share->cpus / asked, 1));
    return threads * step->cpus_per_task;
}

static bool cpu_is_free(const struct step *step, uint32_t share, uint32_t cpu)
{
    return !step->heeds_others || !step->ledger->accounts[share].cpus[cpu];
}

static bool gpu_will_do(const struct step *step, uint32_t share, uint32_t gpu)
{
    const GresShare *entry = gpu_at(step->job->shares[share], gpu);
    const GresRequest *wanted = step->request->gpus;
    if (!entry || !wanted)
        return entry != NULL;
    return (!wanted->type || strcasecmp(wanted->type, entry->type ?: "") == 0) &&
           (!step->heeds_others || !step->ledger->accounts[share].gpus[gpu]);
}

static uint32_t count_free_cpus(const struct step *step, uint32_t share)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < step->job->shares[share]->cpus; i++)
        count += cpu_is_free(step, share, i);
    return count;
}

static uint64_t tasks_by_cpus(const struct step *step, uint32_t index)
{
    const Share *share = step->job->shares[index];
    uint32_t cpus = count_free_cpus(step, index);
    if (!cpus || (step->request->sharing != STEP_REQUEST__SHARING__EXACT && cpus < share->cpus))
        return 0;
    return step->request->overcommit ? MAX(cpus, MAX_OVERCOMMITTED_TASKS)
                                     : cpus / cpus_of_a_task(step, share);
}

static uint64_t tasks_by_gpus(const GresRequest *wanted, uint32_t gpus)
{
    if (!wanted || !wanted->count || wanted->per == GRES_REQUEST__PER__JOB)
        return UINT32_MAX;
    if (wanted->per == GRES_REQUEST__PER__TASK)
        return gpus / wanted->count;
    return gpus >= wanted->count ? UINT32_MAX : 0;
}

static uint64_t free_memory(const struct step *step, uint32_t share)
{
    uint64_t all = step->job->shares[share]->memory_mib;
    return step->heeds_others ? all - step->ledger->accounts[share].memory_mib : all;
}

static uint64_t tasks_by_memory(const struct step *step, uint32_t share)
{
    const StepRequest *request = step->request;
    if (!step->job->shares[share]->memory_mib)
        return UINT32_MAX;
    if (request->memory_per_cpu_mib && !request->overcommit)
        return free_memory(step, share) / request->memory_per_cpu_mib / step->cpus_per_task;
    return free_memory(step, share) >= request->memory_per_node_mib ? UINT32_MAX : 0;
}

static void measure_room(const struct step *step, enum resource up_to, struct room *room)
{
    room->gpus = 0;
    for (uint32_t i = 0; i < step->ledger->accounts[room->share].gpu_count; i++)
        room->gpus += gpu_will_do(step, room->share, i);
    uint64_t by_cpus = tasks_by_cpus(step, room->share);
    uint64_t by_gpus = up_to >= GPUS ? tasks_by_gpus(step->request->gpus, room->gpus) : by_cpus;
    uint64_t by_memory = up_to >= MEMORY ? tasks_by_memory(step, room->share) : by_cpus;
    uint64_t allowed = step->request->tasks_per_node ?: UINT32_MAX;
    room->tasks = (uint32_t)MIN(MIN(by_cpus, allowed), MIN(by_gpus, by_memory));
}

/* As placement_choose(), heeding no resource beyond `up_to`. */
static size_t choose_rooms(struct step *step, enum resource up_to)
{
    struct demand demand = step->demand;
    if (up_to < GPUS)
        demand.gpus = 0;
    for (size_t i = 0; i < step->room_count; i++)
        measure_room(step, up_to, &step->rooms[i]);
    return placement_choose(&demand, step->rooms, step->room_count);
}

static enum resource find_shortage(struct step *step)
{
    return !choose_rooms(step, CPUS) ? CPUS : !choose_rooms(step, GPUS) ? GPUS : MEMORY;
}

static int refuse(struct step *step, struct error *err)
{
    const StepRequest *request = step->request;
    enum resource lacking = find_shortage(step);
    if (lacking == GPUS)
        return error_set(err, ENOSPC, "the step asks for more GPUs%s%s than the job has for it",
                         request->gpus->type ? " of type " : "", request->gpus->type ?: "");
    if (lacking == MEMORY)
        return error_set(err, ENOSPC, "the step asks for more memory than the job has for it");
    return error_set(err, ENOSPC,
                     "the step asks for more %s than the job has for it; ask for fewer tasks, "
                     "or let them share with --overcommit",
                     request->one_thread_per_core ? "cores" : "CPUs");
}

static int postpone(struct step *step, struct error *err)
{
    enum resource lacking = find_shortage(step);
    if (lacking == CPUS && step->request->sharing == STEP_REQUEST__SHARING__WHOLE_NODES)
        return error_set(err, EAGAIN,
                         "other steps hold CPUs on the nodes that it needs; steps run side by "
                         "side with --exact or --overlap");
    return error_set(err, EAGAIN, "other steps hold the %s that it needs",
                     (const char *[]){ "CPUs", "GPUs", "memory" }[lacking]);
}

/* Where `count` free CPUs lie side by side, from a multiple of `alignment` on; or else -1. */
static int64_t find_run(const struct step *step, uint32_t share, uint32_t count, uint32_t alignment)
{
    for (uint32_t first = 0; first + count <= step->job->shares[share]->cpus; first += alignment) {
        uint32_t length = 0;
        while (length < count && cpu_is_free(step, share, first + length))
            length++;
        if (length == count)
            return first;
    }
    return -1;
}

/* Steps of one size tile the share, and each begins on a core of its own while there is one. */
static void give_cpus(const struct step *step, StepNode *node)
{
    const Share *share = step->job->shares[node->share];
    uint32_t count = count_free_cpus(step, node->share);
    if (step->request->sharing == STEP_REQUEST__SHARING__EXACT)
        count = (uint32_t)MIN(count, node->n_ranks * cpus_of_a_task(step, share));
    const uint32_t alignments[] = { roundup(count, step->threads_per_core), step->threads_per_core,
                                    1 };
    int64_t first = -1;
    for (size_t i = 0; i < ARRAY_LENGTH(alignments) && first < 0; i++)
        first = find_run(step, node->share, count, alignments[i]);

    node->cpus = xcalloc(count, sizeof *node->cpus);
    for (uint32_t i = (uint32_t)MAX(first, 0); node->n_cpus < count; i++)
        if (cpu_is_free(step, node->share, i))
            node->cpus[node->n_cpus++] = i;
}

/* A total is spread so that each task has as many as can be. */
static void count_gpus(const struct step *step, const StepLayout *layout, uint32_t *counts)
{
    const GresRequest *wanted = step->request->gpus;
    for (size_t i = 0; i < layout->n_nodes; i++) {
        if (!wanted)
            counts[i] = step->rooms[i].gpus;
        else if (wanted->per == GRES_REQUEST__PER__NODE)
            counts[i] = (uint32_t)wanted->count;
        else if (wanted->per == GRES_REQUEST__PER__TASK)
            counts[i] = (uint32_t)(wanted->count * layout->nodes[i]->n_ranks);
    }
    for (uint64_t left = step->demand.gpus; left > 0; left--) {
        size_t best = 0;
        for (size_t i = 1; i < layout->n_nodes; i++) {
            bool is_poorer =
                counts[i] * layout->nodes[best]->n_ranks < counts[best] * layout->nodes[i]->n_ranks;
            if (counts[i] < step->rooms[i].gpus &&
                (is_poorer || counts[best] == step->rooms[best].gpus))
                best = i;
        }
        counts[best]++;
    }
}

static void give_gpus(const struct step *step, StepNode *node, uint32_t count)
{
    node->gpus = xcalloc(count + 1, sizeof *node->gpus);
    for (uint32_t i = 0; node->n_gpus < count; i++)
        if (gpu_will_do(step, node->share, i))
            node->gpus[node->n_gpus++] = i;
}

static uint64_t memory_on(const struct step *step, const StepNode *node)
{
    const StepRequest *request = step->request;
    uint64_t by_cpus = request->memory_per_cpu_mib * step->cpus_per_task * node->n_ranks;
    uint64_t mib = by_cpus ?: request->memory_per_node_mib;
    return step->heeds_others ? MIN(mib, free_memory(step, node->share)) : 0;
}

static void mark(struct ledger *ledger, const struct booking *booking, bool held)
{
    for (size_t i = 0; i < booking->layout.n_nodes; i++) {
        const StepNode *node = booking->layout.nodes[i];
        struct account *account = &ledger->accounts[node->share];
        for (size_t j = 0; booking->holds_cpus && j < node->n_cpus; j++)
            account->cpus[node->cpus[j]] = held;
        for (size_t j = 0; booking->holds_gpus && j < node->n_gpus; j++)
            account->gpus[node->gpus[j]] = held;
        account->memory_mib += held ? booking->memory_mib[i] : -booking->memory_mib[i];
    }
}

static StepLayout *book(const struct step *step, size_t nodes)
{
    struct booking *booking = xcalloc(1, sizeof *booking);
    booking->holds_cpus = step->heeds_others;
    booking->holds_gpus = step->heeds_others && step->request->gpus;
    booking->memory_mib = xcalloc(nodes, sizeof *booking->memory_mib);
    StepLayout *layout = &booking->layout;
    step_layout__init(layout);
    layout->id = step->ledger->next_id++;
    layout->cpus_per_task = step->cpus_per_task;
    placement_deal(&step->demand, step->request, step->rooms, nodes, layout);

    autofree uint32_t *gpus = xcalloc(nodes, sizeof *gpus);
    count_gpus(step, layout, gpus);
    for (size_t i = 0; i < nodes; i++) {
        give_cpus(step, layout->nodes[i]);
        give_gpus(step, layout->nodes[i], gpus[i]);
        booking->memory_mib[i] = memory_on(step, layout->nodes[i]);
    }
    mark(step->ledger, booking, true);
    return layout;
}

int ledger_open_step(struct ledger *ledger, const Lodging *lodging, const StepRequest *request,
                     StepLayout **out, struct error *err)
{
    const JobInfo *job = lodging->allocation->job;
    autofree struct room *rooms = xcalloc(job->status->n_shares, sizeof *rooms);
    struct step step = { .ledger = ledger,
                         .job = job->status,
                         .job_request = job->submission->request,
                         .request = request,
                         .cpus_per_task = request->cpus_per_task ?: 1,
                         .threads_per_core = count_threads_per_core(lodging),
                         .rooms = rooms };
    if (demand_read(request, step.job, &step.demand, rooms, &step.room_count, err) < 0)
        return -err->code;
    if (!choose_rooms(&step, MEMORY))
        return refuse(&step, err);
    step.heeds_others = request->sharing != STEP_REQUEST__SHARING__OVERLAP;
    size_t nodes = choose_rooms(&step, MEMORY);
    if (!nodes)
        return postpone(&step, err);
    *out = book(&step, nodes);
    return 0;
}

void ledger_close_step(struct ledger *ledger, StepLayout *layout)
{
    struct booking *booking = (struct booking *)layout;
    mark(ledger, booking, false);
    free(booking->memory_mib);
    message_free(layout);
}
