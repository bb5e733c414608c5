#include "fixtures.h"

static struct script script;
static struct error err;

#define assert_cleaned(saved, expected)                                                            \
    do {                                                                                           \
        assert_int_equal(ADOPT(saved, &script, &err), 0);                                          \
        assert_int_equal(script.size, sizeof(expected) - 1);                                       \
        assert_memory_equal(script.bytes, expected, sizeof(expected));                             \
        script_clear(&script);                                                                     \
    } while (0)

static void a_script_saved_on_windows_becomes_the_clean_one(void **state)
{
    assert_cleaned("\xef\xbb\xbf#!/bin/sh\r\n\r\necho a \\\r\n b\r\n",
                   "#!/bin/sh\n\necho a \\\n b\n");
    assert_cleaned("#!/bin/sh\n# mixed\r\ntrue\r", "#!/bin/sh\n# mixed\ntrue");
    assert_cleaned("#!/bin/sh\r\n", "#!/bin/sh\n");
}

static void a_binary_payload_keeps_its_bytes(void **state)
{
    assert_cleaned("#!/bin/sh\r\nexit\r\n\x1f\x8b\r\n\0text\r\n",
                   "#!/bin/sh\nexit\n\x1f\x8b\r\n\0text\r\n");
}

static void a_here_document_in_a_clean_script_keeps_its_bytes(void **state)
{
    assert_cleaned("#!/bin/sh\ncat <<E\n“a–b”\r\nE", "#!/bin/sh\ncat <<E\n“a–b”\r\nE");
}

static void a_pasted_first_line_works(void **state)
{
    assert_cleaned("#!/bin/bash\u00a0–l\necho –l\n", "#!/bin/bash -l\necho –l\n");
}

static void what_cannot_run_is_refused_with_the_cause(void **state)
{
    assert_refused(ADOPT("", &script, &err), err, "job.sh is empty");
    assert_refused(ADOPT("\xef\xbb\xbf \r\n", &script, &err), err, "is empty");
    assert_refused(ADOPT("\n#!/bin/sh\n", &script, &err), err, "does not start with #!");
    assert_refused(ADOPT("#! \r\ntrue\r\n", &script, &err), err, "names no interpreter");
    assert_refused(ADOPT("\177ELF\2\1\1\0", &script, &err), err, "is a binary file");
    assert_refused(ADOPT("\xff\xfe#\0!\0", &script, &err), err, "UTF-16");
    assert_refused(ADOPT("\0#\0!\0/", &script, &err), err, "UTF-16");
    assert_refused(ADOPT("#!/bin/sh\rtrue\r", &script, &err), err, "CR alone");
    assert_refused(script_load("/dev/zero", &script, &err), err, "limit of 16 MiB");
    assert_refused(script_load("/", &script, &err), err, "Is a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_saved_on_windows_becomes_the_clean_one),
        cmocka_unit_test(a_binary_payload_keeps_its_bytes),
        cmocka_unit_test(a_here_document_in_a_clean_script_keeps_its_bytes),
        cmocka_unit_test(a_pasted_first_line_works),
        cmocka_unit_test(what_cannot_run_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
