/* Commands' connections. Each serves one request at a time. */
#pragma once

#include <sys/socket.h>

#include "scheduler/server/server.h"

/* Counted, so that it may be kept while a request waits for something. */
struct client {
    struct server *server;
    struct ucred credentials;                  /* From the kernel. */
    Request *request;                          /* The one being served, until its last reply. */
    void (*on_leaving)(struct client *client); /* May be set, until then too. */

    /* Private. */
    struct link *link; /* NULL once the command has gone. */
    struct allowance *allowance;
    void (*continuation)(void *argument);
    void *continuation_argument;
};

/* Serves commands that connect to the listening socket, which it takes. */
void clients_serve(struct server *server, int listening_fd);

struct client *client_ref(struct client *client);
void client_unref(struct client *client);

static inline bool client_has_gone(const struct client *client)
{
    return !client->link;
}

/* Unless the reply has `more`, this ends the request and frees it. */
void client_reply(struct client *client, Reply *reply);
/* The same for a message that reads as a Reply. */
void client_send(struct client *client, const void *reply, bool more);

struct caller caller_of(const struct client *client);

/* As core_find_submission(), but only if it is the caller's, or the caller is an admin. */
const Submission *client_own_submission(const struct client *client, uint32_t id,
                                        struct error *err);

void client_refuse(struct client *client, const struct error *err);

/* Copies the reply, and sends it once all changes so far are durable. Needs a flush to follow. */
void client_reply_after_commit(struct client *client, const Reply *reply);

/* Calls the function once, on a later turn of the loop, when what was sent has left or the command
 * has gone. */
void client_when_drained(struct client *client, void (*function)(void *argument), void *argument);

/* Each of these serves client->request, which is of its kind. */
void serve_submit(struct client *client);
void serve_update_job(struct client *client);
void serve_read_script(struct client *client);
void serve_list_jobs(struct client *client);
void serve_describe_cluster(struct client *client);
void serve_describe_user(struct client *client);
void serve_await_job(struct client *client);
void serve_watch_job(struct client *client);
