/* Requests to the scheduler. The caller frees *out with message_free(). A Reply that holds an error
 * gives -EREMOTE, with its sentence in err. */
#pragma once

#include <stdbool.h>

#include "common/arena.h"
#include "common/error.h"
#include "common/wire/client.pb-c.h"

/* The folder that $SUBLET_CLUSTER names, or the default one. */
const char *cluster_folder(void);

/* Rides out a restart of the scheduler by sending the request again, for up to a minute; AwaitJob
 * has no limit. Fails without that wait if the cluster's folder has no socket. */
int scheduler_call(const Request *request, Reply **out, struct error *err);

struct page_reader {
    /* A first page may come again, if the listing broke off. The earlier ones are then void. */
    void (*read)(void *context, const Reply *page, bool is_first);
    void *context;
    struct arena *arena; /* In which the pages lie. */
    bool keeps_pages;    /* Or else each takes the place of the one before. */
};

/* The same for ListJobs, whose answer comes in pages. */
int scheduler_list(const Request *request, const struct page_reader *reader, struct error *err);

/* One try, at the cluster in this folder. Gives -ENOENT if there is no socket, -ECONNREFUSED if
 * nobody listens on it, and -ETIMEDOUT after ten seconds of silence. */
int scheduler_call_once(const char *folder, const Request *request, Reply **out, struct error *err);

/* For a request whose Replies come one by one over time. Like scheduler_call(), but *out is only
 * the first Reply, and the result is the connection on which the others follow. */
int scheduler_subscribe(const Request *request, Reply **out, struct error *err);

/* Connects to a socket in the cluster's folder, once. Returns a descriptor or a negative errno. */
int cluster_connect(const char *socket_name);
