#include "common/arena.h"

#include <obstack.h>
#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"

enum {
    FIRST_CHUNK_BYTES = 256 << 10,
    HUGE_PAGE_BYTES = 2 << 20,
};

struct arena {
    struct obstack stack;
    ProtobufCAllocator allocator;
};

/* With ordinary pages, a third of a long listing's time goes to faults. */
static void *new_chunk(size_t size)
{
    void *chunk = NULL;
    if (size < HUGE_PAGE_BYTES)
        return xreallocarray(NULL, size, 1);
    if (posix_memalign(&chunk, HUGE_PAGE_BYTES, size) != 0)
        abort();
    madvise(chunk, size, MADV_HUGEPAGE);
    return chunk;
}

static void *take(void *arena, size_t size)
{
    return obstack_alloc(&((struct arena *)arena)->stack, size);
}

static void keep(void *arena, void *memory)
{
}

struct arena *arena_new(void)
{
    struct arena *arena = xcalloc(1, sizeof *arena);
    obstack_specify_allocation(&arena->stack, FIRST_CHUNK_BYTES, sizeof(void *), new_chunk, free);
    obstack_chunk_size(&arena->stack) = 4 * HUGE_PAGE_BYTES;
    arena->allocator = (ProtobufCAllocator){ take, keep, arena };
    return arena;
}

void arena_free(struct arena *arena)
{
    if (arena)
        obstack_free(&arena->stack, NULL);
    free(arena);
}

char *arena_copy_text(struct arena *arena, const char *text)
{
    return obstack_copy0(&arena->stack, text, strlen(text));
}

ProtobufCAllocator *arena_allocator(struct arena *arena)
{
    return &arena->allocator;
}
