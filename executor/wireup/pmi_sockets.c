#include "executor/wireup/pmi_sockets.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "common/memory.h"

/* A client waits for each answer, so this is passed only by a task that is no client. */
enum {
    MAX_UNREAD_BYTES = 64 << 10
};

struct task_socket {
    struct bufferevent *stream;
    struct pmi *pmi;
    struct roster *roster;
    unsigned task;
    uint32_t rank;
};

static void answer(void *owner, unsigned task, const char *line)
{
    struct task_socket *sockets = owner;
    evbuffer_add_printf(bufferevent_get_output(sockets[task].stream), "%s", line);
}

static void on_readable(struct bufferevent *stream, void *argument)
{
    struct task_socket *socket = argument;
    struct evbuffer *input = bufferevent_get_input(stream);
    for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF)); free(line))
        pmi_request(socket->pmi, socket->task, line);
    if (evbuffer_get_length(input) >= PMI_MAX_LINE ||
        evbuffer_get_length(bufferevent_get_output(stream)) > MAX_UNREAD_BYTES) {
        roster_abort(socket->roster, socket->rank, 1, "what it writes to $PMI_FD is not PMI");
        bufferevent_disable(stream, EV_READ);
    }
}

struct pmi *pmi_sockets_serve(struct event_base *loop, int first_fd, const WireupStart *step,
                              struct roster *roster, const struct outlet *outlet)
{
    const StepNode *node = step->layout->nodes[step->node];
    struct task_socket *sockets = xcalloc(node->n_ranks, sizeof *sockets);
    struct pmi *pmi = pmi_new(step, roster, outlet, answer, sockets);
    for (unsigned task = 0; task < node->n_ranks; task++) {
        int fd = first_fd + (int)task;
        evutil_make_socket_nonblocking(fd);
        struct bufferevent *stream = bufferevent_socket_new(loop, fd, 0);
        sockets[task] = (struct task_socket){
            .stream = stream, .pmi = pmi, .roster = roster, .task = task, .rank = node->ranks[task]
        };
        bufferevent_setcb(stream, on_readable, NULL, NULL, &sockets[task]);
        bufferevent_setwatermark(stream, EV_READ, 0, PMI_MAX_LINE);
        bufferevent_enable(stream, EV_READ);
    }
    return pmi;
}
