/* System calls that only a thread itself can make, made for one that CRIU has rebuilt and that has
 * yet to run. It still has CRIU's capabilities then. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#define PUPPETS_WORK true
#else
#define PUPPETS_WORK false
#endif

struct puppet;

/* Never NULL. A failure here or later makes the calls fail, and puppet_release() tells it. */
struct puppet *puppet_take(int tid);

/* Copies a few kilobytes at most into the thread, and returns their address there. They last until
 * the end of the next call. */
uint64_t puppet_put(struct puppet *puppet, const void *data, size_t size);

/* Returns what the kernel does: a result or a negative errno. */
long puppet_call(struct puppet *puppet, long number, const uint64_t arguments[6]);
#define PUPPET_CALL(puppet, number, ...) puppet_call(puppet, number, (uint64_t[6]){ __VA_ARGS__ })

/* Frees it. Returns 0, or the errno with which control was lost; the thread must then not run. */
int puppet_release(struct puppet *puppet);
