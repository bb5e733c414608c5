/* The checksum of an image's file: the sum of a hash of each block and its place. So the parts of a
 * file can be summed in any order, wherever in memory they lie, by whoever moves them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SUM_BLOCK_BYTES = 4096
};

/* What these bytes, found at this offset of a file, add to its checksum. They start at a block's
 * edge, and end at one or at the end of the file. */
uint64_t block_sum(const void *data, size_t size, uint64_t offset);
