#include "checkpoint/sockets/tcp_ends.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <xxhash.h>

#include "common/memory.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct endpoint make_endpoint(struct in6_addr host, uint16_t port)
{
    struct endpoint endpoint = { .port = port };
    memcpy(endpoint.address, &host, sizeof host);
    return endpoint;
}

static struct in6_addr mapped(uint32_t v4)
{
    return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xFFFF), v4 } };
}

static struct endpoint endpoint_of(int fd, bool is_peer)
{
    union address address = { .v6 = { 0 } };
    socklen_t size = sizeof address;
    if (is_peer)
        getpeername(fd, &address.any, &size);
    else
        getsockname(fd, &address.any, &size);
    if (address.any.sa_family == AF_INET)
        return make_endpoint(mapped(address.v4.sin_addr.s_addr), ntohs(address.v4.sin_port));
    return make_endpoint(address.v6.sin6_addr, ntohs(address.v6.sin6_port));
}

struct tcp_end tcp_end_of(int fd)
{
    return (struct tcp_end){ endpoint_of(fd, false), endpoint_of(fd, true) };
}

static bool is_on_loopback(const struct endpoint *endpoint)
{
    struct in6_addr host;
    memcpy(&host, endpoint->address, sizeof host);
    return IN6_IS_ADDR_LOOPBACK(&host) ||
           (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

bool tcp_end_is_on_loopback(const struct tcp_end *end)
{
    return is_on_loopback(&end->own) && is_on_loopback(&end->peer);
}

void tcp_ends_add(struct tcp_ends *ends, struct tcp_end end)
{
    ends->items = xreallocarray(ends->items, ends->count + 1, sizeof end);
    ends->items[ends->count++] = end;
}

/* "0100007F:1F90": the address in words of the host's byte order, and the port. */
static struct endpoint parse_endpoint(const char *text)
{
    struct in6_addr host = { 0 };
    size_t digits = strcspn(text, ":");
    for (size_t i = 0; i < digits / 8 && i < ARRAY_LENGTH(host.s6_addr32); i++) {
        char word[9] = "";
        host.s6_addr32[i] = (uint32_t)strtoul(memcpy(word, text + 8 * i, 8), NULL, 16);
    }
    return make_endpoint(digits == 8 ? mapped(host.s6_addr32[0]) : host,
                         (uint16_t)strtoul(text + digits + 1, NULL, 16));
}

static bool serves(const struct endpoint *listener, const struct endpoint *own)
{
    struct endpoint any[] = { make_endpoint(in6addr_any, own->port),
                              make_endpoint(mapped(INADDR_ANY), own->port), *own };
    for (size_t i = 0; i < ARRAY_LENGTH(any); i++)
        if (memcmp(listener, &any[i], sizeof *listener) == 0)
            return true;
    return false;
}

void tcp_ends_add_backlog(struct tcp_ends *ends, int listening_fd)
{
    struct endpoint listener = endpoint_of(listening_fd, false);
    int domain = AF_INET;
    getsockopt(listening_fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof domain });
    autofclose FILE *table = fopen(domain == AF_INET ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
    for (char line[256]; table && fgets(line, sizeof line, table);) {
        char own[40], peer[40], state[4], inode[24];
        if (sscanf(line, "%*s %39s %39s %3s %*s %*s %*s %*s %*s %23s", own, peer, state, inode) !=
            4)
            continue;
        if (strtol(state, NULL, 16) != TCP_ESTABLISHED || strcmp(inode, "0") != 0)
            continue;
        struct tcp_end end = { parse_endpoint(own), parse_endpoint(peer) };
        if (serves(&listener, &end.own))
            tcp_ends_add(ends, end);
    }
}

static int compare_ends(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct tcp_end));
}

void tcp_ends_sort(struct tcp_ends *ends)
{
    if (ends->count)
        qsort(ends->items, ends->count, sizeof *ends->items, compare_ends);
}

bool tcp_ends_have_other_end(const struct tcp_ends *ends, const struct tcp_end *end)
{
    struct tcp_end other = { end->peer, end->own };
    return ends->count && bsearch(&other, ends->items, ends->count, sizeof other, compare_ends);
}

uint64_t tcp_ends_balance(const struct tcp_ends *ends)
{
    uint64_t sum = 0;
    for (const struct tcp_end *end = ends->items; end < ends->items + ends->count; end++) {
        struct tcp_end other = { end->peer, end->own };
        sum += XXH3_64bits(end, sizeof *end) - XXH3_64bits(&other, sizeof other);
    }
    return sum;
}
