/* Random small reclaims, held against every set of guests that could have gone instead.
 * SUBLET_HISTORIES sets how many are played. */
#include "cluster.h"

#include <inttypes.h>

#include "scheduler/core/job.h"
#include "scheduler/core/victim_cost.h"

enum {
    CASE_COUNT = 1500,
    NODE_LIMIT = 6,
    GUEST_LIMIT = 12,
};

struct space {
    int64_t cpus, memory, gpus;
};

struct guest {
    uint32_t id;
    uint64_t cost;
    struct space on[NODE_LIMIT];
};

struct scene {
    const struct site *site;
    unsigned owned; /* The first nodes. */
    struct guest guests[GUEST_LIMIT];
    unsigned guest_count;
};

static GRand *dice;

static uint32_t roll(int least, int most)
{
    return (uint32_t)g_rand_int_range(dice, least, most + 1);
}

static bool one_in(int count)
{
    return roll(1, count) == 1;
}

static struct cluster *random_cluster(unsigned nodes, unsigned owned)
{
    g_autoptr(GString) config = g_string_new("");
    for (unsigned i = 1; i <= nodes; i++)
        g_string_append_printf(config, "NodeName=n%u CPUs=%u RealMemory=%u%s\n", i, roll(4, 10),
                               roll(2, 4) * 100000, one_in(2) ? " Gres=gpu:3" : "");
    g_string_append_printf(config, GUESTS OWNED("1-%u"), owned);
    return cluster_new(config->str);
}

/* Guests that find no room are cancelled. */
static void add_guest(struct cluster *c, struct scene *scene)
{
    struct wish wish = { .nodes = one_in(3) ? roll(2, 3) : 1, .cpus = roll(1, 4) };
    wish.memory = one_in(3) ? 1000 : roll(1, 120000);
    wish.gpus = one_in(4) ? roll(1, 2) : 0;
    wish.no_checkpoint = one_in(4);
    wish.interactive = one_in(12);
    uint32_t id = 0;
    struct error err;
    if (try_submit(c, wish, &id, &err) < 0)
        return;
    const JobStatus *status = status_of(c, id);
    if (status->state != JOB_STATE__RUNNING) {
        control(c, CONTROL(CANCEL), id, NULL);
        return;
    }
    struct guest *guest = &scene->guests[scene->guest_count++];
    guest->id = id;
    for (size_t i = 0; i < status->n_shares; i++) {
        const Share *share = status->shares[i];
        guest->on[site_find_node(c->site, share->node)->index] =
            (struct space){ share->cpus, (int64_t)share->memory_mib, wish.gpus };
    }
    job_find(c->core, id)->status->displacements = one_in(4) ? roll(1, 3) : 0;
    pass_seconds(c, roll(0, 20));
}

static struct wish random_owner(unsigned owned)
{
    struct wish wish = { .partitions = "foo", .cpus = roll(1, 4) };
    if (one_in(2))
        wish.tasks = roll(1, 2 * (int)owned + 1);
    if (one_in(2)) {
        wish.nodes = roll(1, (int)owned);
        wish.max_nodes = wish.nodes + roll(0, 2);
    }
    if (!wish.tasks && one_in(2))
        wish.tasks_per_node = roll(1, 3);
    if (one_in(2))
        wish.memory = roll(1, 200000);
    else
        wish.memory_per_cpu = roll(1, 40000);
    wish.gpus = one_in(4) ? roll(1, 3) : 0;
    wish.exclusive = wish.memory && one_in(6);
    wish.nodelist = one_in(8) ? "n1" : NULL;
    return wish;
}

/* `gone` has a bit for each guest that has left. */
static uint32_t tasks_that_fit(const struct scene *scene, struct wish wish, unsigned index,
                               unsigned gone)
{
    const struct site_node *node = &scene->site->nodes[index];
    struct space space = { node->cpus, (int64_t)node->memory_mib,
                           node->gres_count ? (int64_t)node->gres[0].count : 0 };
    for (unsigned g = 0; g < scene->guest_count; g++) {
        struct space held = gone >> g & 1 ? (struct space){ 0 } : scene->guests[g].on[index];
        space = (struct space){ space.cpus - held.cpus, space.memory - held.memory,
                                space.gpus - held.gpus };
    }
    if (space.memory < wish.memory || space.gpus < wish.gpus ||
        (wish.exclusive && space.cpus < node->cpus))
        return 0;
    int64_t tasks = space.cpus / wish.cpus;
    if (wish.memory_per_cpu)
        tasks = MIN(tasks, space.memory / (wish.cpus * wish.memory_per_cpu));
    uint32_t most = wish.tasks_per_node ?: wish.tasks ?: 1;
    if (tasks >= most)
        return most;
    return wish.tasks ? (uint32_t)tasks : 0;
}

/* Tries every set of the owner's nodes. */
static bool fits(const struct scene *scene, struct wish wish, unsigned gone)
{
    uint32_t room[NODE_LIMIT] = { 0 };
    unsigned usable = 0;
    for (unsigned i = 0; i < scene->owned; i++) {
        room[i] = tasks_that_fit(scene, wish, i, gone);
        usable |= (unsigned)(room[i] > 0) << i;
    }
    uint32_t least = MIN(MAX(wish.nodes, 1), wish.tasks ?: UINT32_MAX);
    uint32_t most = MIN(wish.max_nodes ?: wish.tasks ?: 1, wish.tasks ?: UINT32_MAX);
    for (unsigned set = usable; set; set = (set - 1) & usable) {
        uint32_t nodes = (uint32_t)__builtin_popcount(set), tasks = 0;
        for (unsigned i = 0; i < scene->owned; i++)
            tasks += set >> i & 1 ? room[i] : 0;
        if (nodes >= least && nodes <= most && tasks >= wish.tasks && (!wish.nodelist || set & 1))
            return true;
    }
    return false;
}

static uint64_t cost_of(const struct scene *scene, unsigned gone)
{
    uint64_t cost = 0;
    for (unsigned g = 0; g < scene->guest_count; g++)
        cost += gone >> g & 1 ? scene->guests[g].cost : 0;
    return cost;
}

/* UINT64_MAX if the owner never fits. */
static uint64_t least_cost(const struct scene *scene, struct wish wish)
{
    uint64_t least = UINT64_MAX;
    for (unsigned gone = 0; gone < 1U << scene->guest_count; gone++)
        if (cost_of(scene, gone) < least && fits(scene, wish, gone))
            least = cost_of(scene, gone);
    return least;
}

/* Returns how many guests went. */
static unsigned play_case(uint32_t seed)
{
    g_rand_set_seed(dice, seed);
    unsigned nodes = roll(1, NODE_LIMIT);
    struct scene scene = { .owned = nodes - (nodes > 1 && one_in(4)) };
    autocluster struct cluster *c = random_cluster(nodes, scene.owned);
    scene.site = c->site;
    for (int tries = 0; tries < 30 && scene.guest_count < GUEST_LIMIT; tries++)
        add_guest(c, &scene);
    for (unsigned g = 0; g < scene.guest_count; g++)
        scene.guests[g].cost = victim_cost(job_find(c->core, scene.guests[g].id), c->now);

    struct wish wish = random_owner(scene.owned);
    uint32_t owner = 0;
    struct error err;
    if (try_submit(c, wish, &owner, &err) < 0)
        return 0;
    assert_state(c, owner, RUNNING);
    unsigned gone = 0;
    for (unsigned g = 0; g < scene.guest_count; g++)
        gone |= (unsigned)(status_of(c, scene.guests[g].id)->state != JOB_STATE__RUNNING) << g;
    uint64_t least = least_cost(&scene, wish);
    if (!fits(&scene, wish, gone) || cost_of(&scene, gone) != least)
        fail_msg("seed %u: the victims cost %" PRIu64 ", and the cheapest that do cost %" PRIu64,
                 seed, cost_of(&scene, gone), least);
    return (unsigned)__builtin_popcount(gone);
}

static void the_victims_are_as_cheap_as_brute_force_finds(void **state)
{
    g_autoptr(GRand) own_dice = dice = g_rand_new();
    const char *wanted = getenv("SUBLET_HISTORIES");
    uint32_t count = wanted ? (uint32_t)strtoul(wanted, NULL, 10) : CASE_COUNT, with_several = 0;
    for (uint32_t seed = 1; seed <= count; seed++)
        with_several += play_case(seed) > 1;
    assert_true(with_several >= count / 5); /* Or else the cases have become too tame. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_victims_are_as_cheap_as_brute_force_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
