#include "cli/instant.h"

#include <time.h>

#include "fixtures.h"

enum {
    NOW_S = 1798909052
}; /* 2027-01-02T18:57:32 in the zone below. */

static void instants_are_read_in_local_time(void **state)
{
    static const char *const cases[][2] = {
        { "2026-07-01", "2026-07-01T00:00:00" },
        { "2026-12-31T03:04", "2026-12-31T03:04:00" },
        { "2026-12-31T03:04:05", "2026-12-31T03:04:05" },
        { "03/04/26-05:06", "2026-03-04T05:06:00" },
        { "0304", "2027-03-04T00:00:00" },
        { "030426", "2026-03-04T00:00:00" },
        { "13:30", "2027-01-02T13:30:00" },
        { "1:30 PM", "2027-01-02T13:30:00" },
        { "today", "2027-01-02T00:00:00" },
        { "yesterday", "2027-01-01T00:00:00" },
        { "now", "2027-01-02T18:57:32" },
        { "now+8", "2027-01-02T18:57:40" },
        { "now-2days", "2026-12-31T18:57:32" },
        { "NOW-1hour", "2027-01-02T17:57:32" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error err;
        int64_t seconds = 0;
        assert_int_equal(parse_instant(cases[i][0], NOW_S, &seconds, &err), 0);
        assert_string_equal(format_instant(seconds * 1000).text, cases[i][1]);
    }
}

static void what_is_no_instant_is_refused(void **state)
{
    const char *bad[] = { "",      "12",   "2027-02-30", "2027-01-02T",
                          "25:00", "now-", "now-1year",  "todays" };
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        struct error err;
        int64_t seconds = 0;
        assert_refused(parse_instant(bad[i], NOW_S, &seconds, &err), err, "is not a time");
    }
}

static void a_coming_instant_is_the_next_that_fits(void **state)
{
    static const char *const cases[][2] = {
        { "19:00", "2027-01-02T19:00:00" },         { "16:00", "2027-01-03T16:00:00" },
        { "9pm", "2027-01-02T21:00:00" },           { "teatime", "2027-01-03T16:00:00" },
        { "midnight", "2027-01-03T00:00:00" },      { "tomorrow", "2027-01-03T00:00:00" },
        { "tomorrow noon", "2027-01-03T12:00:00" }, { "tomorrowT20:30", "2027-01-03T20:30:00" },
        { "today", "2027-01-02T00:00:00" },         { "01/01", "2028-01-01T00:00:00" },
        { "01/02-20:00", "2027-01-02T20:00:00" },   { "2026-07-01", "2026-07-01T00:00:00" },
        { "now+1hour", "2027-01-02T19:57:32" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error err;
        int64_t seconds = 0;
        assert_int_equal(parse_coming_instant(cases[i][0], NOW_S, &seconds, &err), 0);
        assert_string_equal(format_instant(seconds * 1000).text, cases[i][1]);
    }
}

int main(void)
{
    setenv("TZ", "EET-2EEST,M3.5.0/3,M10.5.0/4", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instants_are_read_in_local_time),
        cmocka_unit_test(what_is_no_instant_is_refused),
        cmocka_unit_test(a_coming_instant_is_the_next_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
