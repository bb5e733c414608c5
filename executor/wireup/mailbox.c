#include "executor/wireup/mailbox.h"

#include <glib.h>
#include <sys/eventfd.h>

#include "common/memory.h"

struct mailbox {
    GAsyncQueue *letters;
    int bell_fd;
};

struct letter {
    void (*call)(void *argument);
    void *argument;
};

void mailbox_drain(struct mailbox *mailbox)
{
    for (struct letter *letter; (letter = g_async_queue_try_pop(mailbox->letters)); free(letter))
        letter->call(letter->argument);
}

static void on_bell(evutil_socket_t fd, short events, void *mailbox)
{
    eventfd_read(fd, &(eventfd_t){ 0 });
    mailbox_drain(mailbox);
}

struct mailbox *mailbox_new(struct event_base *loop, struct error *err)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0) {
        error_from_errno(err, "cannot make an event descriptor");
        return NULL;
    }
    struct mailbox *mailbox = xcalloc(1, sizeof *mailbox);
    *mailbox = (struct mailbox){ .letters = g_async_queue_new(), .bell_fd = fd };
    event_add(event_new(loop, fd, EV_READ | EV_PERSIST, on_bell, mailbox), NULL);
    return mailbox;
}

void mailbox_post(struct mailbox *mailbox, void (*call)(void *argument), void *argument)
{
    struct letter *letter = xcalloc(1, sizeof *letter);
    *letter = (struct letter){ .call = call, .argument = argument };
    g_async_queue_push(mailbox->letters, letter);
    eventfd_write(mailbox->bell_fd, 1);
}
