#include "cli/step/writer.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "cli/step/loop.h"
#include "cli/step/terminal.h"
#include "common/memory.h"
#include "common/text.h"

struct chunk {
    struct chunk *next;
    int fd;
    struct piece pieces[2];
};

struct writer {
    struct event_base *loop;
    struct event *woken;
    int wake_fd;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t changed;
    struct chunk *first; /* It stays here while it is being written. */
    struct chunk *last;
    size_t backlog;
    size_t wake_below;
    int failure;
};

static size_t chunk_size(const struct chunk *chunk)
{
    return chunk->pieces[0].size + chunk->pieces[1].size;
}

/* Returns 0 or an errno. */
static int write_chunk(const struct chunk *chunk)
{
    struct iovec parts[] = { { chunk->pieces[0].data, chunk->pieces[0].size },
                             { chunk->pieces[1].data, chunk->pieces[1].size } };
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t count = writev(chunk->fd, parts, ARRAY_LENGTH(parts));
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = chunk->fd, .events = POLLOUT }, 1, -1);
        else if (count < 0 && errno != EINTR)
            return errno;
        for (struct iovec *part = parts; count > 0 && part < parts + ARRAY_LENGTH(parts); part++) {
            size_t done = (size_t)count < part->iov_len ? (size_t)count : part->iov_len;
            if (done > 0)
                *part = (struct iovec){ (char *)part->iov_base + done, part->iov_len - done };
            count -= (ssize_t)done;
        }
    }
    return 0;
}

static void drop_first(struct writer *writer)
{
    struct chunk *chunk = writer->first;
    writer->first = chunk->next;
    writer->backlog -= chunk_size(chunk);
    free(chunk->pieces[0].data);
    free(chunk->pieces[1].data);
    free(chunk);
}

static void retire_first(struct writer *writer, int failure)
{
    pthread_mutex_lock(&writer->lock);
    drop_first(writer);
    bool wakes = writer->backlog < writer->wake_below || (failure && !writer->failure);
    writer->failure = writer->failure ?: failure;
    if (wakes) {
        writer->wake_below = 0;
        eventfd_write(writer->wake_fd, 1);
    }
    pthread_mutex_unlock(&writer->lock);
}

static void *write_chunks(void *argument)
{
    struct writer *writer = argument;
    for (;;) {
        pthread_mutex_lock(&writer->lock);
        while (!writer->first)
            pthread_cond_wait(&writer->changed, &writer->lock);
        const struct chunk *chunk = writer->first;
        pthread_mutex_unlock(&writer->lock);
        retire_first(writer, write_chunk(chunk));
    }
    return NULL;
}

/* The thread takes no signals but SIGTTOU, by which a terminal stops a writer in the background. */
static bool start_thread(struct writer *writer)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    writer->has_thread = pthread_create(&writer->thread, NULL, write_chunks, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return writer->has_thread;
}

static void on_woken(evutil_socket_t fd, short events, void *argument)
{
    eventfd_t count = 0;
    eventfd_read(fd, &count);
}

struct writer *writer_new(struct event_base *loop, struct error *err)
{
    int wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (wake_fd < 0) {
        error_from_errno(err, "cannot prepare for output");
        return NULL;
    }
    struct writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct writer){
        .loop = loop,
        .woken = event_new(loop, wake_fd, EV_READ | EV_PERSIST, on_woken, NULL),
        .wake_fd = wake_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    event_add(writer->woken, NULL);
    return writer;
}

void writer_write(struct writer *writer, int fd, struct piece first, struct piece second)
{
    struct chunk *chunk = xcalloc(1, sizeof *chunk);
    *chunk = (struct chunk){ .fd = fd, .pieces = { first, second } };
    pthread_mutex_lock(&writer->lock);
    *(writer->first ? &writer->last->next : &writer->first) = chunk;
    writer->last = chunk;
    writer->backlog += chunk_size(chunk);
    pthread_mutex_unlock(&writer->lock);

    if (writer->has_thread || start_thread(writer))
        pthread_cond_signal(&writer->changed);
    else /* At the limit on processes it is better to block than to lose output. */
        retire_first(writer, write_chunk(chunk));
}

void writer_say(struct writer *writer, const char *format, ...)
{
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    autofree char *printable = text_printable(message);
    bool needs_return = terminal_was_ever_raw() && isatty(STDERR_FILENO);
    char *line =
        xasprintf("%s: %s%s\n", program_invocation_short_name, printable, needs_return ? "\r" : "");
    writer_write(writer, STDERR_FILENO, (struct piece){ line, strlen(line) }, (struct piece){ 0 });
}

bool writer_exceeds(struct writer *writer, size_t most)
{
    pthread_mutex_lock(&writer->lock);
    bool exceeds = writer->backlog > most;
    if (exceeds)
        writer->wake_below = most / 2 + 1;
    pthread_mutex_unlock(&writer->lock);
    return exceeds;
}

int writer_failure(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    int failure = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return failure;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void writer_flush(struct writer *writer, const bool *is_urgent)
{
    struct countdown *patience = NULL;
    for (bool is_late = false; !is_late && writer_exceeds(writer, 0); loop_turn(writer->loop))
        if (*is_urgent && !patience)
            patience = countdown_new(writer->loop, 1, set_flag, &is_late);
    countdown_free(patience);
}
