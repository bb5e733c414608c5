#include "disk_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool disk_set_direct(int fd, bool direct)
{
    int flags = fcntl(fd, F_GETFL);
    int wanted = direct ? flags | O_DIRECT : flags & ~O_DIRECT;
    return flags >= 0 && wanted != flags && fcntl(fd, F_SETFL, wanted) == 0;
}

int disk_request_run(const struct disk_request *request)
{
    for (size_t done = 0; done < request->size;) {
        char *data = request->data + done;
        size_t left = request->size - done;
        off_t place = (off_t)(request->offset + done);
        ssize_t count = request->writes ? pwrite(request->fd, data, left, place)
                                        : pread(request->fd, data, left, place);
        int code = count < 0 ? errno : 0;
        /* A disk may want a coarser alignment, and some memory cannot be pinned. */
        bool may_be_direct_only = code == EINVAL || code == EFAULT || code == ENOMEM;
        if (code == EINTR || (may_be_direct_only && disk_set_direct(request->fd, false)))
            continue;
        if (count <= 0)
            return code ? -code : -ENODATA;
        done += (size_t)count;
    }
    return 0;
}

void disk_queue_push(struct disk_queue *queue, const struct disk_request *request)
{
    unsigned index = (queue->first + queue->length++) % DISK_QUEUE_DEPTH;
    struct disk_slot *slot = &queue->slots[index];
    *slot = (struct disk_slot){ .request = *request };
    struct iocb control = {
        .aio_data = index,
        .aio_lio_opcode = request->writes ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
        .aio_fildes = (uint32_t)request->fd,
        .aio_buf = (uintptr_t)request->data,
        .aio_nbytes = request->size,
        .aio_offset = (int64_t)request->offset,
    };
    struct iocb *controls[] = { &control };
    if (queue->context || syscall(SYS_io_setup, DISK_QUEUE_DEPTH, &queue->context) == 0)
        slot->is_in_flight = syscall(SYS_io_submit, queue->context, 1L, controls) == 1;
}

/* Destroying the context waits for the requests, which are then taken to have failed. */
static void abandon_context(struct disk_queue *queue)
{
    if (queue->context)
        syscall(SYS_io_destroy, queue->context);
    queue->context = 0;
    for (unsigned i = 0; i < DISK_QUEUE_DEPTH; i++)
        queue->slots[i].is_in_flight = false;
}

static void await_any(struct disk_queue *queue)
{
    struct io_event event;
    if (TEMP_FAILURE_RETRY(syscall(SYS_io_getevents, queue->context, 1L, 1L, &event, NULL)) != 1) {
        abandon_context(queue);
        return;
    }
    struct disk_slot *slot = &queue->slots[event.data];
    slot->is_in_flight = false;
    slot->is_done = event.res == (int64_t)slot->request.size;
}

int disk_queue_pop(struct disk_queue *queue, const struct disk_request **request)
{
    struct disk_slot *slot = &queue->slots[queue->first];
    while (slot->is_in_flight)
        await_any(queue);
    queue->first = (queue->first + 1) % DISK_QUEUE_DEPTH;
    queue->length--;
    *request = &slot->request;
    /* Whatever went wrong or fell short, the plain way either mends it or names the cause. */
    return slot->is_done ? 0 : disk_request_run(&slot->request);
}

int disk_queue_drain(struct disk_queue *queue)
{
    int first_failure = 0;
    for (const struct disk_request *request; queue->length > 0;) {
        int result = disk_queue_pop(queue, &request);
        first_failure = first_failure ?: result;
    }
    return first_failure;
}

void disk_queue_release(struct disk_queue *queue)
{
    abandon_context(queue);
    queue->length = 0;
}
