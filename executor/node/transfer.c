#include "executor/node/transfer.h"

#include <fcntl.h>

#include "checkpoint/image/image.h"
#include "checkpoint/image/image_transfer.h"
#include "common/daemon/process.h"
#include "common/daemon/tls.h"
#include "common/file.h"
#include "common/log.h"
#include "common/message.h"

/* The fetcher sends the attempt's job and number, as four bytes each with the highest first. The
 * source answers with one byte, and if that is 1, with the image. */

enum {
    FETCH_THREADS = 8,
    SERVING_THREADS = 1024,
    FETCH_TRIES = 4,
    SOCKET_BATCH_BYTES = 256 << 10,
    RETRY_DELAY_US = 250 * 1000
};

struct transfers {
    struct event_base *loop;
    const struct spool *spool;
    SSL_CTX *tls;
    GThreadPool *fetchers, *servers;
    char *address;
};

struct fetch {
    char *address, *folder;
    AttemptId source;
    fetch_callback *callback;
    void *argument;
    struct error err; /* Its code is 0 after a success. */
};

/* TLS would make a system call or two for each 16 KiB. What is written must then be flushed. */
static void batch_socket_calls(SSL *ssl)
{
    BIO *socket = SSL_get_rbio(ssl);
    BIO *buffer = BIO_new(BIO_f_buffer());
    if (!buffer)
        return;
    BIO_set_buffer_size(buffer, SOCKET_BATCH_BYTES);
    BIO_up_ref(socket);
    BIO_push(buffer, socket);
    SSL_set_bio(ssl, buffer, buffer);
}

static void serve_on_thread(void *connection, void *argument)
{
    const struct transfers *transfers = argument;
    autotls SSL *ssl = tls_shake_hands(transfers->tls, GPOINTER_TO_INT(connection), SSL_accept);
    uint32_t wanted[2];
    if (!ssl || tls_read(ssl, wanted, sizeof wanted) < 0)
        return;
    AttemptId id = ATTEMPT_ID__INIT;
    id.job = be32toh(wanted[0]);
    id.attempt = be32toh(wanted[1]);

    struct error err;
    autofree char *path = spool_attempt_path(transfers->spool, &id, ATTEMPT_IMAGE);
    autoclose int image_fd = folder_open(AT_FDCWD, path, &err);
    automessage Manifest *manifest = image_fd < 0 ? NULL : image_read_manifest(image_fd, &err);
    uint8_t has_it = manifest != NULL;
    batch_socket_calls(ssl);
    if (tls_write(ssl, &has_it, 1) == 0 &&
        (!has_it || image_send(image_fd, (struct image_stream){ tls_write, ssl }, &err) < 0))
        log_line("job %u: cannot send its image: %s", id.job, err.message);
    BIO_flush(SSL_get_wbio(ssl));
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *argument)
{
    const struct transfers *transfers = argument;
    tcp_tune(fd);
    g_thread_pool_push(transfers->servers, GINT_TO_POINTER(fd), NULL);
}

const char *transfers_serve(struct transfers *transfers, struct tcp_address host, struct error *err)
{
    if (transfers->address)
        return transfers->address;
    tcp_address_clear_port(&host);
    int fd = tcp_listen(&host, err);
    if (fd < 0)
        return NULL;
    struct tcp_address bound = tcp_local_address(fd);
    transfers->address = tcp_address_format(&bound);
    daemon_loop_accept(transfers->loop, fd, LEV_OPT_LEAVE_SOCKETS_BLOCKING, on_accept, transfers);
    return transfers->address;
}

static int fetch_once(const struct transfers *transfers, const struct fetch *fetch,
                      struct error *err)
{
    struct tcp_address address;
    autoclose int fd =
        tcp_address_parse(fetch->address, &address, err) < 0 ? -1 : tcp_connect(&address, 0, err);
    if (fd < 0)
        return -err->code;
    autotls SSL *ssl = tls_shake_hands(transfers->tls, take_fd(&fd), SSL_connect);
    uint32_t wanted[2] = { htobe32(fetch->source.job), htobe32(fetch->source.attempt) };
    uint8_t has_it = 0;
    if (!ssl || tls_write(ssl, wanted, sizeof wanted) < 0 || tls_read(ssl, &has_it, 1) < 0)
        return error_set(err, ECONNABORTED, "the executor at %s does not answer", fetch->address);
    if (!has_it)
        return error_set(err, EBADMSG, "the image is missing or damaged");
    batch_socket_calls(ssl);
    autoclose int image_fd = folder_make(AT_FDCWD, fetch->folder, 0755, err);
    return image_fd < 0 ? image_fd
                        : image_receive(image_fd, (struct image_stream){ tls_read, ssl }, err);
}

static void on_fetched(evutil_socket_t fd, short events, void *argument)
{
    autofree struct fetch *fetch = argument;
    fetch->callback(fetch->argument, fetch->err.code ? &fetch->err : NULL);
    free(fetch->address);
    free(fetch->folder);
}

static void fetch_on_thread(void *work, void *argument)
{
    const struct transfers *transfers = argument;
    struct fetch *fetch = work;
    for (int tries = 1; fetch_once(transfers, fetch, &fetch->err) < 0; tries++) {
        if (tries == FETCH_TRIES || fetch->err.code == EBADMSG) {
            daemon_loop_post(transfers->loop, on_fetched, fetch);
            return;
        }
        if (access(fetch->folder, F_OK) == 0)
            empty_folder(fetch->folder);
        g_usleep(RETRY_DELAY_US);
    }
    fetch->err.code = 0;
    daemon_loop_post(transfers->loop, on_fetched, fetch);
}

void transfers_fetch(struct transfers *transfers, const char *address, const AttemptId *source,
                     const char *folder, fetch_callback *callback, void *argument)
{
    struct fetch *fetch = xcalloc(1, sizeof *fetch);
    *fetch =
        (struct fetch){ xstrdup(address), xstrdup(folder), *source, callback, argument, { 0 } };
    g_thread_pool_push(transfers->fetchers, fetch, NULL);
}

struct transfers *transfers_new(struct event_base *loop, const struct spool *spool, SSL_CTX *tls)
{
    struct transfers *transfers = xcalloc(1, sizeof *transfers);
    *transfers = (struct transfers){
        .loop = loop,
        .spool = spool,
        .tls = tls,
        .fetchers = g_thread_pool_new(fetch_on_thread, transfers, FETCH_THREADS, false, NULL),
        .servers = g_thread_pool_new(serve_on_thread, transfers, SERVING_THREADS, false, NULL),
    };
    return transfers;
}
