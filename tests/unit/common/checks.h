/* cmocka, and assertions on text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/memory.h"

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

/* Frees the text. */
#define assert_new_string(text, expected)                                                          \
    do {                                                                                           \
        autofree char *text_ = (text);                                                             \
        assert_string_equal(text_, expected);                                                      \
    } while (0)
