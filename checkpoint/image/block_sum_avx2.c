#include "block_sum_loop.h"

uint64_t block_sum_avx2(const void *data, size_t size, uint64_t offset)
{
    return sum_blocks(data, size, offset);
}
