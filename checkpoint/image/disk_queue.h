/* Reads and writes that go on while the caller works, and end in the order in which they began.
 *
 * It uses Linux's own AIO, which unlike threads leaves CRIU free to change its namespaces. Where
 * the kernel has no AIO or the file system no O_DIRECT, requests are simply carried out one by one.
 */
#pragma once

#include <linux/aio_abi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DISK_QUEUE_DEPTH = 4,
    DISK_REQUEST_BYTES = 4 << 20, /* Disks reach their full speed at about this size. */
    DISK_ALIGNMENT = 4096         /* Of addresses, sizes and offsets, for O_DIRECT. */
};

struct disk_request {
    int fd;
    bool writes;
    uint64_t offset;
    char *data;
    size_t size;
};

/* All zeros is an empty queue. */
struct disk_queue {
    aio_context_t context;
    unsigned first, length;
    struct disk_slot {
        struct disk_request request;
        bool is_in_flight, is_done;
    } slots[DISK_QUEUE_DEPTH];
};

/* Copies the request. The queue must not be full. */
void disk_queue_push(struct disk_queue *queue, const struct disk_request *request);

/* Waits for the oldest request, and lends it until the next push. Returns 0 or a negative errno;
 * -ENODATA if the file ends early. */
int disk_queue_pop(struct disk_queue *queue, const struct disk_request **request);

/* Waits for all requests, and returns the first failure. */
int disk_queue_drain(struct disk_queue *queue);

/* Waits for the requests, and then some tens of milliseconds for the kernel if there ever were any.
 */
void disk_queue_release(struct disk_queue *queue);

/* Carries out a request at once, with the results of disk_queue_pop(). */
int disk_request_run(const struct disk_request *request);

/* Turns O_DIRECT on or off. Returns whether that changed anything. */
bool disk_set_direct(int fd, bool direct);
