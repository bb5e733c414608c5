#include "common/arena.h"

#include <obstack.h>
#include <string.h>

#include "common/memory.h"

enum {
    CHUNK_BYTES = 1 << 20
};

struct arena {
    struct obstack stack;
    ProtobufCAllocator allocator;
    void *start;
};

static void *new_chunk(size_t size)
{
    return xreallocarray(NULL, size, 1);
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
    obstack_specify_allocation(&arena->stack, CHUNK_BYTES, sizeof(void *), new_chunk, free);
    arena->start = obstack_alloc(&arena->stack, 0);
    arena->allocator = (ProtobufCAllocator){ take, keep, arena };
    return arena;
}

void arena_free(struct arena *arena)
{
    if (arena)
        obstack_free(&arena->stack, NULL);
    free(arena);
}

void arena_empty(struct arena *arena)
{
    obstack_free(&arena->stack, arena->start);
}

char *arena_copy_text(struct arena *arena, const char *text)
{
    return obstack_copy0(&arena->stack, text, strlen(text));
}

ProtobufCAllocator *arena_allocator(struct arena *arena)
{
    return &arena->allocator;
}
