/* Running CRIU through libcriu, as the job's user. */
#pragma once

#include "checkpoint/checkpoint.h"

/* Becomes the user, with the few capabilities that CRIU needs and none that overrides file rights,
 * and sets the environment that CRIU gets. Comes before the others. */
int criu_take_rights(const struct checkpoint_setup *setup, struct error *err);

/* Maps zeroed memory, for as long as this process lasts, and names its descriptor in a variable
 * that the next CRIU gets. Returns NULL on failure. */
void *criu_share_memory(const char *variable, size_t size, struct error *err);

/* Called at the last moment at which a failure still undoes the whole operation. */
typedef int criu_hook(void *context, struct error *err);

int criu_dump_tree(const struct checkpoint_setup *setup, const Manifest *manifest,
                   criu_hook *before_killing, void *context, struct error *err);
int criu_restore_tree(const struct checkpoint_setup *setup, const Manifest *manifest,
                      criu_hook *before_resuming, void *context, struct error *err);
