#include "common/units.h"

#include <time.h>

#include "checks.h"

static void a_count_is_digits_within_its_bounds(void **state)
{
    struct error err;
    uint64_t count = 0;
    assert_int_equal(parse_count("010", 1, 10, &count, &err), 0);
    const char *bad[] = { "", "0", "11", "-1", "+1", " 1", "1x", "1.0", "0x1" };
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        assert_true(parse_count(bad[i], 1, 10, &count, &err) < 0);
        assert_contains(err.message, "from 1 to 10");
    }
    assert_int_equal(parse_count("18446744073709551616", 0, UINT64_MAX, &count, &err), -ERANGE);
    assert_int_equal(count, 10);
}

static void durations_are_read_to_the_second(void **state)
{
    static const struct {
        const char *text;
        uint32_t seconds;
    } cases[] = {
        { "90", 5400 },     { "1:05", 65 },      { "256:00:01", 921601 },
        { "1-2", 93600 },   { "1-2:03", 93780 }, { "1-2:03:04", 93784 },
        { "90s", 90 },      { "2H", 7200 },      { "1d12h", 129600 },
        { "1.5h", 5400 },   { "10min", 600 },    { "2days", 172800 },
        { "unlimited", 0 }, { "INFINITE", 0 },   { "-1", 0 },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error err;
        uint32_t seconds = 1;
        assert_int_equal(parse_duration(cases[i].text, &seconds, &err), 0);
        assert_int_equal(seconds, cases[i].seconds);
    }
}

static void a_bad_duration_is_answered_with_the_valid_forms(void **state)
{
    const char *bad[] = { "",      "h",    "1:",   ":1",  "1-",   "-2",  "1:2:3:4",
                          "1-2-3", "1h30", "1m1h", "1ms", "0.5s", "1.5", "1:30h" };
    struct error err;
    uint32_t seconds = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        assert_int_equal(parse_duration(bad[i], &seconds, &err), -EINVAL);
        assert_contains(err.message, "D-H:M:S");
    }
    assert_int_equal(parse_duration("4294967296s", &seconds, &err), -ERANGE);
    assert_int_equal(parse_duration("99999999999999999999999-0", &seconds, &err), -ERANGE);
}

static void sizes_round_up_to_a_mebibyte(void **state)
{
    static const struct {
        const char *text;
        uint64_t mib;
    } cases[] = {
        { "0", 0 },        { "500", 500 },   { "4G", 4096 },    { "4gb", 4096 },
        { "4 GiB", 4096 }, { "1.5G", 1536 }, { "0.1G", 103 },   { "4194304K", 4096 },
        { "1025k", 2 },    { "1b", 1 },      { "2T", 2097152 },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error err;
        uint64_t mib = 7;
        assert_int_equal(parse_size(cases[i].text, &mib, &err), 0);
        assert_int_equal(mib, cases[i].mib);
    }
}

static void a_bad_size_is_answered_with_the_valid_forms(void **state)
{
    const char *bad[] = { "", "G", "-1", "4X", "4GG", "1,5G", "1.G", "1e3" };
    struct error err;
    uint64_t mib = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        assert_int_equal(parse_size(bad[i], &mib, &err), -EINVAL);
        assert_contains(err.message, "K, M, G or T");
    }
    assert_int_equal(parse_size("1025P", &mib, &err), -ERANGE);
    assert_int_equal(parse_size("99999999999999999999999b", &mib, &err), -ERANGE);
}

static void durations_print_as_in_slurm(void **state)
{
    assert_string_equal(format_duration_short(5).text, "0:05");
    assert_string_equal(format_duration_short(3723).text, "1:02:03");
    assert_string_equal(format_duration_short(176523).text, "2-01:02:03");
    assert_string_equal(format_duration_long(5).text, "00:00:05");
    assert_string_equal(format_duration_long(176523).text, "2-01:02:03");
}

static void a_size_prints_in_the_largest_exact_unit(void **state)
{
    assert_string_equal(format_size(0).text, "0");
    assert_string_equal(format_size(1500).text, "1500M");
    assert_string_equal(format_size(1024).text, "1G");
    assert_string_equal(format_size(3 << 20).text, "3T");
}

static void an_instant_prints_in_local_time(void **state)
{
    setenv("TZ", "EET-2", 1);
    tzset();
    assert_string_equal(format_instant(86400999).text, "1970-01-02T02:00:00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_is_digits_within_its_bounds),
        cmocka_unit_test(durations_are_read_to_the_second),
        cmocka_unit_test(a_bad_duration_is_answered_with_the_valid_forms),
        cmocka_unit_test(sizes_round_up_to_a_mebibyte),
        cmocka_unit_test(a_bad_size_is_answered_with_the_valid_forms),
        cmocka_unit_test(durations_print_as_in_slurm),
        cmocka_unit_test(a_size_prints_in_the_largest_exact_unit),
        cmocka_unit_test(an_instant_prints_in_local_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
