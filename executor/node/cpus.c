#include "executor/node/cpus.h"

#include <limits.h>

#include "common/message.h"

struct cpus {
    hwloc_topology_t topology;
    GPtrArray *own;  /* The node's threads. Of equal ones it takes the first here. */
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

void cpus_declare(struct cpus *cpus, unsigned count, bool counts_cores, unsigned neighbour)
{
    bool by_core =
        counts_cores && (int)count <= hwloc_get_nbobjs_by_type(cpus->topology, HWLOC_OBJ_CORE);
    hwloc_obj_type_t unit = by_core ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    unsigned real = (unsigned)hwloc_get_nbobjs_by_type(cpus->topology, unit);
    unsigned first = count < real ? neighbour * count : neighbour;
    g_ptr_array_set_size(cpus->own, 0);
    for (unsigned i = 0; i < MIN(count, real); i++) {
        hwloc_obj_t part = hwloc_get_obj_by_type(cpus->topology, unit, (first + i) % real);
        g_ptr_array_add(cpus->own, hwloc_get_obj_inside_cpuset_by_type(cpus->topology, part->cpuset,
                                                                       HWLOC_OBJ_PU, 0));
    }
}

#define autobitmap cleanup_with(cleanup_bitmap)

static void cleanup_bitmap(hwloc_bitmap_t *bitmap)
{
    hwloc_bitmap_free(*bitmap);
}

/* Some virtual machines show no cores or no sockets. */
static hwloc_obj_t core_of(const struct cpus *cpus, hwloc_obj_t thread)
{
    return hwloc_get_ancestor_obj_by_type(cpus->topology, HWLOC_OBJ_CORE, thread) ?: thread;
}

static hwloc_obj_t socket_of(const struct cpus *cpus, hwloc_obj_t thread)
{
    return hwloc_get_ancestor_obj_by_type(cpus->topology, HWLOC_OBJ_PACKAGE, thread)
               ?: hwloc_get_root_obj(cpus->topology);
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

/* The cores on which the node has a thread that is in the set, or else one that is not. */
static void find_cores(const struct cpus *cpus, hwloc_const_bitmap_t set, bool inside,
                       hwloc_bitmap_t out)
{
    hwloc_bitmap_zero(out);
    for (unsigned i = 0; i < cpus->own->len; i++) {
        hwloc_obj_t thread = cpus->own->pdata[i];
        if ((hwloc_bitmap_isset(set, thread->os_index) != 0) == inside)
            hwloc_bitmap_or(out, out, core_of(cpus, thread)->cpuset);
    }
}

static void avoid_if_possible(hwloc_bitmap_t available, hwloc_const_bitmap_t unwanted)
{
    if (!hwloc_bitmap_isincluded(available, unwanted))
        hwloc_bitmap_andnot(available, available, unwanted);
}

/* One job's choice, while it is being made. */
struct search {
    GArray *taken;
    hwloc_bitmap_t mine;      /* The same, as a set. */
    hwloc_bitmap_t anchor;    /* What to stay close to. */
    hwloc_bitmap_t available; /* The best of what is left. */
};

static void find_best(const struct cpus *cpus, hwloc_const_cpuset_t near, struct search *search)
{
    autobitmap hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    find_least_used(cpus, search->available);
    find_cores(cpus, search->available, false, cores);
    avoid_if_possible(search->available, search->mine);
    avoid_if_possible(search->available, cores);
    if (near) {
        find_cores(cpus, near, true, cores);
        hwloc_bitmap_not(cores, cores);
        avoid_if_possible(search->available, cores);
    }
}

static unsigned room_in(const struct search *search, hwloc_obj_t part)
{
    autobitmap hwloc_bitmap_t inside = hwloc_bitmap_alloc();
    hwloc_bitmap_and(inside, search->available, part->cpuset);
    return (unsigned)hwloc_bitmap_weight(inside);
}

/* The fullest child that has room for all, which leaves the others whole for wide jobs; failing
 * that, the emptiest. One at the anchor goes before both. NULL if none has any room. */
static hwloc_obj_t best_child(const struct cpus *cpus, const struct search *search,
                              hwloc_obj_t part, unsigned count)
{
    unsigned first = ((hwloc_obj_t)cpus->own->pdata[0])->os_index;
    hwloc_obj_t best = NULL;
    uint64_t best_score = 0;
    for (hwloc_obj_t child = part->first_child; child; child = child->next_sibling) {
        unsigned room = room_in(search, child);
        uint64_t score = room >= count ? UINT32_MAX - room : room;
        if (hwloc_bitmap_intersects(child->cpuset, search->anchor))
            score += UINT32_MAX;
        bool wins_tie = score == best_score && hwloc_bitmap_isset(child->cpuset, first);
        if (room > 0 && (score > best_score || wins_tie)) {
            best = child;
            best_score = score;
        }
    }
    return best;
}

/* Returns how many it took, which is fewer only if the part has no more. */
static unsigned take_from(struct cpus *cpus, struct search *search, hwloc_obj_t part,
                          unsigned count)
{
    if (part->type == HWLOC_OBJ_PU) {
        uint32_t number = part->os_index;
        g_array_append_val(search->taken, number);
        cpus->users[number]++;
        hwloc_bitmap_clr(search->available, number);
        hwloc_bitmap_set(search->mine, number);
        hwloc_bitmap_set(search->anchor, number);
        return 1;
    }
    unsigned got = 0;
    for (hwloc_obj_t child; got < count && (child = best_child(cpus, search, part, count - got));)
        got += take_from(cpus, search, child, count - got);
    return got;
}

GArray *cpus_take_near(struct cpus *cpus, unsigned count, hwloc_const_cpuset_t near)
{
    autobitmap hwloc_bitmap_t mine = hwloc_bitmap_alloc();
    autobitmap hwloc_bitmap_t anchor = near ? hwloc_bitmap_dup(near) : hwloc_bitmap_alloc();
    autobitmap hwloc_bitmap_t available = hwloc_bitmap_alloc();
    GArray *taken = g_array_sized_new(false, false, sizeof(uint32_t), count);
    struct search search = { taken, mine, anchor, available };
    while (taken->len < count && cpus->own->len > 0) {
        find_best(cpus, near, &search);
        take_from(cpus, &search, hwloc_get_root_obj(cpus->topology), count - taken->len);
    }
    return taken;
}

GArray *cpus_take(struct cpus *cpus, unsigned count)
{
    return cpus_take_near(cpus, count, NULL);
}

void cpus_describe(const struct cpus *cpus, const GArray *taken, Lodging *lodging)
{
    hwloc_topology_t topology = cpus->topology;
    autofree unsigned *times = xcalloc(cpus->limit, sizeof *times);
    for (unsigned i = 0; i < taken->len; i++)
        if (g_array_index(taken, uint32_t, i) < cpus->limit)
            times[g_array_index(taken, uint32_t, i)]++;
    lodging->n_cpus = 0;
    lodging->cpus = xcalloc(taken->len + 1, sizeof(Cpu *));
    lodging->n_cores_on_socket = MAX(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE), 1);
    lodging->cores_on_socket = xcalloc(lodging->n_cores_on_socket, sizeof(uint32_t));

    hwloc_obj_t core = NULL;
    for (hwloc_obj_t thread = NULL;
         (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread));) {
        Cpu cpu = CPU__INIT;
        cpu.number = thread->os_index;
        cpu.socket = socket_of(cpus, thread)->logical_index;
        lodging->cores_on_socket[cpu.socket] += core != core_of(cpus, thread);
        core = core_of(cpus, thread);
        cpu.core = lodging->cores_on_socket[cpu.socket] - 1;
        cpu.memory_node = (uint32_t)MAX(hwloc_bitmap_first(thread->nodeset), 0);
        for (unsigned i = 0; i < times[cpu.number]; i++)
            lodging->cpus[lodging->n_cpus++] = message_copy(&cpu);
    }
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
