/* The ends of TCP connections, by their addresses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* IPv4 addresses are mapped, since one end may be of either family. These have no padding. */
struct endpoint {
    uint8_t address[16];
    uint16_t port;
};

struct tcp_end {
    struct endpoint own, peer;
};

/* Starts zeroed. The caller frees `items`. */
struct tcp_ends {
    struct tcp_end *items;
    size_t count;
};

/* Of a socket that is connected. */
struct tcp_end tcp_end_of(int fd);
bool tcp_end_is_on_loopback(const struct tcp_end *end);

void tcp_ends_add(struct tcp_ends *ends, struct tcp_end end);

/* Adds the connections that wait for this listener to accept them. */
void tcp_ends_add_backlog(struct tcp_ends *ends, int listening_fd);

/* The second is for ends that have been sorted. */
void tcp_ends_sort(struct tcp_ends *ends);
bool tcp_ends_have_other_end(const struct tcp_ends *ends, const struct tcp_end *end);

/* A sum in which the two ends of a connection cancel out, on whichever hosts they are counted. */
uint64_t tcp_ends_balance(const struct tcp_ends *ends);
