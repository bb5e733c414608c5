/* Memory for many small things that all go at once, such as the jobs of a long listing. */
#pragma once

#include <protobuf-c/protobuf-c.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena); /* Accepts NULL. */
void arena_empty(struct arena *arena);

char *arena_copy_text(struct arena *arena, const char *text);

/* For messages that lie in it. */
ProtobufCAllocator *arena_allocator(struct arena *arena);
