/* The lines of a process's /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct mapping {
    uint64_t start, end;
    bool is_code;
    char name[256]; /* Of its file, without the folder. */
};

/* NULL if it cannot be opened. */
FILE *mappings_open(int pid);

/* In ascending order. False after the last, or if `mappings` is NULL. */
bool mappings_next(FILE *mappings, struct mapping *out);
