#include "common/task_set.h"

#include "checks.h"

#define autoset cleanup_with(task_set_clear)

static struct task_set parsed(const char *text)
{
    struct task_set set = { 0 };
    struct error err;
    assert_int_equal(task_set_parse(text, &set, &err), 0);
    return set;
}

static void assert_folds(const char *text, const char *expected)
{
    autoset struct task_set set = parsed(text);
    assert_new_string(task_set_format(&set), expected);
}

static void assert_refused(const char *text, const char *cause)
{
    struct task_set set = { 0 };
    struct error err;
    assert_true(task_set_parse(text, &set, &err) < 0);
    assert_contains(err.message, cause);
}

static void order_and_repeats_do_not_matter(void **state)
{
    assert_folds("7,3,1-4,2,8", "1-4,7-8");
    assert_folds("0-10:2,1-9:2", "0-10");
    assert_folds("1,3,4,5", "1,3-5");
}

static void a_step_is_shown_only_for_many_tasks(void **state)
{
    assert_folds("1-7:2", "1,3,5,7");
    assert_folds("0-21:4", "0-20:4");
    assert_folds("1,3,5,7,9,11,13", "1-13:2");
    assert_folds("1-13:2,14", "1,3,5,7,9,11,13-14");
    assert_folds("1,10-4000000:2", "1,10-4000000:2");
}

static void a_regular_run_stays_small_when_tasks_leave(void **state)
{
    autoset struct task_set set = parsed("0-4000000:2");
    autoset struct task_set wanted = parsed("1000-1003");
    assert_int_equal(task_set_take_first(&set), 0);
    autoset struct task_set taken = task_set_extract(&set, &wanted);
    assert_new_string(task_set_format(&taken), "1000,1002");
    assert_new_string(task_set_format(&set), "2-998:2,1004-4000000:2");
    assert_int_equal(set.count, 2);
    assert_int_equal(task_set_size(&set), 1999998);
}

static void tasks_are_taken_lowest_first(void **state)
{
    autoset struct task_set set = parsed("40,1-2,10-20:5");
    const uint32_t expected[] = { 1, 2, 10, 15, 20, 40 };
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
        assert_int_equal(task_set_take_first(&set), expected[i]);
    assert_int_equal(task_set_size(&set), 0);
    assert_new_string(task_set_format(&set), "");
}

static uint32_t next_random(uint32_t *seed, uint32_t bound)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % bound;
}

/* Has the same members, all below 64, as the mask. */
static struct task_set random_set(uint32_t *seed, uint64_t *mask)
{
    char text[64] = "";
    for (uint32_t runs = 1 + next_random(seed, 4); runs > 0; runs--) {
        uint32_t first = next_random(seed, 40), last = first + next_random(seed, 24);
        uint32_t step = 1 + next_random(seed, 4);
        sprintf(text + strlen(text), ",%u-%u:%u", first, last, step);
        for (uint32_t task = first; task <= last; task += step)
            *mask |= UINT64_C(1) << task;
    }
    return parsed(text + 1);
}

static void assert_members(const struct task_set *set, uint64_t mask)
{
    assert_int_equal(task_set_size(set), __builtin_popcountll(mask));
    autofree char *text = task_set_format(set);
    autoset struct task_set reread = mask ? parsed(text) : (struct task_set){ 0 };
    for (uint32_t task = 0; task < 64; task++) {
        assert_int_equal(task_set_contains(set, task), mask >> task & 1);
        assert_int_equal(task_set_contains(&reread, task), mask >> task & 1);
    }
}

static void random_sets_behave_like_bit_masks(void **state)
{
    uint32_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint64_t mask = 0, wanted_mask = 0;
        autoset struct task_set set = random_set(&seed, &mask);
        autoset struct task_set wanted = random_set(&seed, &wanted_mask);
        assert_int_equal(task_set_take_first(&set), __builtin_ctzll(mask));
        mask &= mask - 1;
        autoset struct task_set taken = task_set_extract(&set, &wanted);
        assert_members(&taken, mask & wanted_mask);
        assert_members(&set, mask & ~wanted_mask);
    }
}

static void bad_indexes_are_refused_with_the_cause(void **state)
{
    const char *bad[] = { "", "a", "1,", "-1", "1-", "1:2", "1-9:", "[1-3]", "1-9%2", "1 2" };
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_refused(bad[i], "such as 0-99");
    assert_refused("9-1", "\"9-1\": the range 9-1 descends");
    assert_refused("1-9:0", "at least 1");
    assert_refused("4000001", "highest possible index is 4000000");
    assert_refused("0-99999999999999999999999", "highest possible index");
    assert_refused("0-4000000,0-4000000,0-4000000,0-4000000,0-4000000", "overlap too much");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_and_repeats_do_not_matter),
        cmocka_unit_test(a_step_is_shown_only_for_many_tasks),
        cmocka_unit_test(a_regular_run_stays_small_when_tasks_leave),
        cmocka_unit_test(tasks_are_taken_lowest_first),
        cmocka_unit_test(random_sets_behave_like_bit_masks),
        cmocka_unit_test(bad_indexes_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
