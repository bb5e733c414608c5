#include "executor/node/cpus.h"

#include <limits.h>

#include "common/memory.h"

struct cpus {
    hwloc_topology_t topology;
    GPtrArray *own;  /* The node's threads, in the order in which they are handed out. */
    unsigned *users; /* How many jobs have each, by its number. */
    unsigned limit;  /* Above every number. */
};

int cpus_load_topology(hwloc_topology_t *out, struct error *err)
{
    if (hwloc_topology_init(out) < 0 || hwloc_topology_load(*out) < 0)
        return error_from_errno(err, "cannot read this machine's topology");
    return 0;
}

struct cpus *cpus_new(hwloc_topology_t topology)
{
    struct cpus *cpus = xcalloc(1, sizeof *cpus);
    cpus->topology = topology;
    cpus->own = g_ptr_array_new();
    cpus->limit = (unsigned)hwloc_bitmap_last(hwloc_topology_get_complete_cpuset(topology)) + 1;
    cpus->users = xcalloc(cpus->limit, sizeof *cpus->users);
    return cpus;
}

void cpus_free(struct cpus *cpus)
{
    g_ptr_array_unref(cpus->own);
    free(cpus->users);
    free(cpus);
}

void cpus_declare(struct cpus *cpus, unsigned count, unsigned neighbour)
{
    unsigned real = (unsigned)hwloc_get_nbobjs_by_type(cpus->topology, HWLOC_OBJ_PU);
    unsigned first = count < real ? neighbour * count : neighbour;
    g_ptr_array_set_size(cpus->own, 0);
    for (unsigned i = 0; i < MIN(count, real); i++)
        g_ptr_array_add(cpus->own,
                        hwloc_get_obj_by_type(cpus->topology, HWLOC_OBJ_PU, (first + i) % real));
}

static void find_least_used(const struct cpus *cpus, hwloc_bitmap_t out)
{
    unsigned least = UINT_MAX;
    for (unsigned i = 0; i < cpus->own->len; i++) {
        unsigned number = ((hwloc_obj_t)cpus->own->pdata[i])->os_index;
        if (cpus->users[number] < least) {
            least = cpus->users[number];
            hwloc_bitmap_zero(out);
        }
        if (cpus->users[number] == least)
            hwloc_bitmap_set(out, number);
    }
}

/* Narrows the set to the smallest core, cache or socket with enough of it: of those, the fullest.
 */
static void narrow(const struct cpus *cpus, hwloc_bitmap_t available, unsigned count)
{
    hwloc_bitmap_t inside = hwloc_bitmap_alloc();
    hwloc_obj_t best = NULL;
    int best_weight = INT_MAX;
    for (int depth = hwloc_topology_get_depth(cpus->topology) - 2; depth >= 0 && !best; depth--)
        for (hwloc_obj_t part = NULL;
             (part = hwloc_get_next_obj_by_depth(cpus->topology, depth, part));) {
            hwloc_bitmap_and(inside, available, part->cpuset);
            int weight = hwloc_bitmap_weight(inside);
            if (weight >= (int)count && weight < best_weight &&
                weight < hwloc_bitmap_weight(available)) {
                best = part;
                best_weight = weight;
            }
        }
    if (best && hwloc_bitmap_weight(best->cpuset) > 1)
        hwloc_bitmap_and(available, available, best->cpuset);
    hwloc_bitmap_free(inside);
}

GArray *cpus_take(struct cpus *cpus, unsigned count)
{
    GArray *taken = g_array_sized_new(false, false, sizeof(uint32_t), count);
    hwloc_bitmap_t available = hwloc_bitmap_alloc();
    while (taken->len < count && cpus->own->len > 0) {
        find_least_used(cpus, available);
        narrow(cpus, available, count - taken->len);
        for (unsigned i = 0; i < cpus->own->len && taken->len < count; i++) {
            uint32_t number = ((hwloc_obj_t)cpus->own->pdata[i])->os_index;
            if (hwloc_bitmap_isset(available, number)) {
                g_array_append_val(taken, number);
                cpus->users[number]++;
            }
        }
    }
    hwloc_bitmap_free(available);
    return taken;
}

static void count_users(struct cpus *cpus, const GArray *taken, int step)
{
    for (unsigned i = 0; i < taken->len; i++)
        if (g_array_index(taken, uint32_t, i) < cpus->limit)
            cpus->users[g_array_index(taken, uint32_t, i)] += (unsigned)step;
}

void cpus_retake(struct cpus *cpus, const GArray *taken)
{
    count_users(cpus, taken, 1);
}

void cpus_release(struct cpus *cpus, const GArray *taken)
{
    count_users(cpus, taken, -1);
}

char *cpus_format(const GArray *taken)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    for (unsigned i = 0; i < taken->len; i++)
        hwloc_bitmap_set(set, g_array_index(taken, uint32_t, i));
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, set);
    hwloc_bitmap_free(set);
    return text;
}
