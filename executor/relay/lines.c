#include "executor/relay/lines.h"

#include <glib.h>
#include <poll.h>

#include "common/daemon/tcp.h"
#include "common/daemon/tls.h"
#include "common/memory.h"

/* Each spare keeps a thread waiting on the other host. */
enum {
    MAX_SPARES = 64
};

struct lines {
    SSL_CTX *tls;
    GMutex lock;
    GHashTable *spares; /* By address. */
};

static void close_spare(void *tls)
{
    tls_close((SSL **)&tls);
}

struct lines *lines_new(SSL_CTX *tls)
{
    struct lines *lines = xcalloc(1, sizeof *lines);
    lines->tls = tls;
    lines->spares = g_hash_table_new_full(g_str_hash, g_str_equal, free, close_spare);
    return lines;
}

static SSL *dial(const struct lines *lines, const char *text, struct error *err)
{
    if (!*text) {
        error_set(err, EHOSTDOWN, "it was down when the job started");
        return NULL;
    }
    struct tcp_address address;
    int fd = tcp_address_parse(text, &address, err) < 0 ? -1 : tcp_connect(&address, 0, err);
    SSL *tls = fd < 0 ? NULL : tls_shake_hands(lines->tls, fd, SSL_connect);
    if (tls)
        tcp_allow_stalls(fd);
    else if (fd >= 0)
        error_set(err, ECONNABORTED, "no relay with this cluster's key answers at %s", text);
    return tls;
}

SSL *lines_take(struct lines *lines, const char *address, struct error *err)
{
    autofree char *key = NULL;
    autotls SSL *spare = NULL;
    g_mutex_lock(&lines->lock);
    g_hash_table_steal_extended(lines->spares, address, (void **)&key, (void **)&spare);
    g_mutex_unlock(&lines->lock);
    /* Nothing comes on a spare but its end. */
    if (spare && poll(&(struct pollfd){ SSL_get_fd(spare), POLLIN, 0 }, 1, 0) == 0)
        return take_pointer(&spare);
    return dial(lines, address, err);
}

static bool wants_spare(struct lines *lines, const char *address)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lines->lock);
    return g_hash_table_size(lines->spares) < MAX_SPARES &&
           !g_hash_table_contains(lines->spares, address);
}

void lines_prepare(struct lines *lines, const char *address)
{
    struct error ignored;
    SSL *tls = wants_spare(lines, address) ? dial(lines, address, &ignored) : NULL;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lines->lock);
    if (tls)
        g_hash_table_replace(lines->spares, xstrdup(address), tls);
}
