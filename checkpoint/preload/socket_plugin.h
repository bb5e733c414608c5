/* What the caller of CRIU shares with socket_plugin.c: a file of rows, sorted by key. For a dump
 * the key is a socket's inode, and the plugin fills in CRIU's id for it. For a restore the key is
 * that id, and the value is a descriptor of the caller's. */
#pragma once

#include <stdint.h>

#define SOCKET_TABLE_FD_VARIABLE "SUBLET_SOCKET_TABLE_FD"
#define SOCKET_HOLDER_VARIABLE "SUBLET_SOCKET_HOLDER" /* The caller's pid. */

struct socket_row {
    uint64_t key, value;
};

static inline int socket_row_compare(const void *a, const void *b)
{
    uint64_t first = ((const struct socket_row *)a)->key;
    uint64_t second = ((const struct socket_row *)b)->key;
    return (first > second) - (first < second);
}
