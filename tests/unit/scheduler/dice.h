/* Chance, for seeded histories. */
#pragma once

#include "cluster.h"

/* Plays the histories from seed SUBLET_FIRST_HISTORY or 1, as many as SUBLET_HISTORIES times the
 * part says or else `usual`. Returns how many that was. */
uint32_t play_histories(void (*play)(void), uint32_t usual, double part);

/* As cmocka's group teardown, it names the seed of a history that did not finish. */
int report_seed(void **state);

uint32_t roll(uint32_t sides); /* From 0. */

static inline bool one_in(uint32_t count)
{
    return roll(count) == 0;
}

#define PICK(...)                                                                                  \
    ({                                                                                             \
        static const char *const choices[] = { __VA_ARGS__ };                                      \
        choices[roll(ARRAY_LENGTH(choices))];                                                      \
    })

/* Some dependencies on recent jobs, or NULL. The caller frees them with g_free(). */
char *random_dependencies(const struct cluster *cluster);
