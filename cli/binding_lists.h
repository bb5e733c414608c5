/* The lists that follow map_cpu:, mask_mem: and the like. Each item is for one task. */
#pragma once

#include "common/error.h"
#include "common/memory.h"
#include "common/wire/step.pb-c.h"

/* Appends "5" or "0x5" as {5}, or if it is a mask as {0, 2}. After it, "*3" appends it three times.
 */
int binding_list_add(Binding__Numbers ***list, size_t *count, const char *item, bool is_mask,
                     struct error *err);

void binding_list_clear(Binding__Numbers ***list, size_t *count);
