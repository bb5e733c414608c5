/* The body of block_sum(), which is compiled once for each set of instructions. */
#pragma once

#define XXH_INLINE_ALL
#include <endian.h>
#include <xxhash.h>

#include "block_sum.h"

static inline uint64_t sum_blocks(const char *data, size_t size, uint64_t offset)
{
    uint64_t sum = 0;
    for (size_t done = 0; done < size; done += SUM_BLOCK_BYTES) {
        size_t length = size - done < SUM_BLOCK_BYTES ? size - done : SUM_BLOCK_BYTES;
        uint64_t hash_and_place[] = { htole64(XXH3_64bits(data + done, length)),
                                      htole64(offset + done) };
        sum += XXH3_64bits(hash_and_place, sizeof hash_and_place);
    }
    return sum;
}

uint64_t block_sum_avx2(const void *data, size_t size, uint64_t offset);
