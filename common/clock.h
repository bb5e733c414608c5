#pragma once

#include <stdint.h>
#include <sys/time.h>

int64_t wall_clock_ms(void);   /* Unix time. */
int64_t steady_clock_ms(void); /* For intervals: it never jumps. */

static inline struct timeval timeval_from_ms(int64_t ms)
{
    return (struct timeval){ .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 };
}
