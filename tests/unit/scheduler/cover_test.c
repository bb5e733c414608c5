#include "scheduler/core/cover.h"

#include "../common/checks.h"

enum {
    MOST_ITEMS = EXACT_COVER_ITEMS
};

struct choice {
    uint64_t cost;
    struct room size;
};

static struct choice choice_of(const struct cover_item *items, size_t count, unsigned mask)
{
    struct choice choice = { 0 };
    for (size_t i = 0; i < count; i++)
        if (mask >> i & 1)
            choice = (struct choice){ choice.cost + items[i].cost,
                                      room_add(choice.size, items[i].size) };
    return choice;
}

/* The cost is NO_COVER if there is no cover. */
static struct choice brute_force(const struct cover_item *items, size_t count, struct room lack)
{
    struct choice best = { .cost = NO_COVER };
    for (unsigned mask = 0; mask < 1U << count; mask++) {
        struct choice choice = choice_of(items, count, mask);
        if (room_holds(choice.size, lack) && choice.cost < best.cost)
            best = choice;
    }
    return best;
}

static void small_cases_match_brute_force(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        struct cover_item items[MOST_ITEMS];
        size_t count = (size_t)g_rand_int_range(dice, 0, MOST_ITEMS + 1);
        for (size_t i = 0; i < count; i++)
            items[i] = (struct cover_item){
                .size = { .cpus = g_rand_int_range(dice, 1, 5),
                          .memory_mib = g_rand_int_range(dice, 0, 5),
                          .gres[1] = g_rand_int_range(dice, 0, 3) },
                .cost = (uint64_t)g_rand_int_range(dice, 0, 20),
            };
        struct room lack = { .cpus = g_rand_int_range(dice, -2, 16),
                             .memory_mib = g_rand_int_range(dice, -2, 16),
                             .gres[1] = g_rand_int_range(dice, -5, 5) };
        struct choice best = brute_force(items, count, lack);
        assert_int_equal(cover_shortfall(items, count, lack, best.cost, 0), NO_COVER);
        if (best.cost == NO_COVER)
            continue;
        uint64_t limit = round % 2 ? NO_COVER : best.cost + 1;
        assert_int_equal(cover_shortfall(items, count, lack, limit, 0), best.cost);
        unsigned mask = 0;
        for (size_t i = 0; i < count; i++)
            mask |= (unsigned)items[i].chosen << i;
        struct choice found = choice_of(items, count, mask);
        assert_true(room_holds(found.size, lack));
        assert_int_equal(found.cost, best.cost);
    }
}

static void a_case_too_large_to_search_is_still_covered(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    struct cover_item items[500];
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = (struct cover_item){
            .size = { .cpus = g_rand_int_range(dice, 1, 64),
                      .memory_mib = g_rand_int_range(dice, 1, 9000) },
            .cost = g_rand_int(dice),
        };
    struct room lack = { .cpus = 8000, .memory_mib = 1000000 }, found = { 0 };
    assert_int_not_equal(cover_shortfall(items, ARRAY_LENGTH(items), lack, NO_COVER, 0), NO_COVER);
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        if (items[i].chosen)
            found = room_add(found, items[i].size);
    assert_true(room_holds(found, lack));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cases_match_brute_force),
        cmocka_unit_test(a_case_too_large_to_search_is_still_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
