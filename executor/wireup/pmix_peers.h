/* PMIx's fences and fetches, between the servers of a step's nodes. There is one of it in a
 * process. */
#pragma once

#include <pmix_server.h>

#include "executor/wireup/mailbox.h"
#include "executor/wireup/outlet.h"

/* Borrows its arguments. */
void pmix_peers_init(const WireupStart *step, const struct outlet *outlet, struct mailbox *mailbox);

/* For libpmix's thread: see fence_nb and direct_modex in pmix_server_module_t. */
pmix_status_t pmix_peers_fence(const pmix_proc_t procs[], size_t n_procs, const pmix_info_t info[],
                               size_t n_info, char *data, size_t size, pmix_modex_cbfunc_t done,
                               void *done_argument);
pmix_status_t pmix_peers_fetch(const pmix_proc_t *proc, const pmix_info_t info[], size_t n_info,
                               pmix_modex_cbfunc_t done, void *done_argument);

/* An exchange that one of the servers began, with its tag as text. */
void pmix_peers_gathered(const char *tag, ProtobufCBinaryData data);
