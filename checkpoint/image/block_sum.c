#include "block_sum_loop.h"

uint64_t block_sum(const void *data, size_t size, uint64_t offset)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return block_sum_avx2(data, size, offset);
#endif
    return sum_blocks(data, size, offset);
}
