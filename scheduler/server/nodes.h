/* The links to the executors. */
#pragma once

#include <openssl/ssl.h>

#include "scheduler/server/server.h"

/* Serves executors that connect to the listening socket, which it takes. */
struct nodes *nodes_new(struct server *server, int listening_fd, SSL_CTX *tls);

/* Both send after the next commit, and only over the link that the node has now: what a later link
 * must hear, the core decides when that one says Hello. */
void nodes_launch(struct nodes *nodes, const struct action *action, const JobInfo *job);
void nodes_instruct(struct nodes *nodes, const struct action *action);

/* Borrows the job and the addresses; the caller frees the array relay_addresses. */
Allocation nodes_locate(const struct nodes *nodes, const JobInfo *job);

/* The node's last Hello if it is connected, or NULL. */
const Hello *nodes_hello(const struct nodes *nodes, unsigned node);
