#include "common/daemon/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/memory.h"

enum {
    KEY_BYTES = 32
};

static const unsigned char key_identity[] = "sublet";

static SSL_SESSION *session_from_key(SSL *ssl)
{
    static const unsigned char aes_128_gcm_sha256[] = { 0x13, 0x01 };
    const unsigned char *key = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    SSL_SESSION *session = SSL_SESSION_new();
    if (session && SSL_SESSION_set1_master_key(session, key, KEY_BYTES) &&
        SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) &&
        SSL_SESSION_set1_id_context(session, key_identity, sizeof key_identity - 1) &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **identity,
                     size_t *identity_length, SSL_SESSION **session)
{
    *identity = key_identity;
    *identity_length = sizeof key_identity - 1;
    *session = session_from_key(ssl);
    return *session != NULL;
}

static int find_key(SSL *ssl, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
    *session = session_from_key(ssl);
    return *session != NULL;
}

int tls_context_load(const char *key_path, SSL_CTX **out, struct error *err)
{
    autoclose int fd = open(key_path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_from_errno(err, "cannot open the cluster key %s", key_path);
    if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(err, EPERM, "the cluster key %s must belong to this user, with mode 600",
                         key_path);
    autofree unsigned char *key = xcalloc(KEY_BYTES, 1);
    if (status.st_size != KEY_BYTES || fd_read_exactly(fd, key, KEY_BYTES) < 0)
        return error_set(err, EINVAL, "the cluster key %s must be %d bytes", key_path, KEY_BYTES);

    SSL_CTX *context = SSL_CTX_new(TLS_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256")) {
        SSL_CTX_free(context);
        return error_set(err, ENOTSUP, "OpenSSL offers no TLS 1.3");
    }
    SSL_CTX_set_app_data(context, take_pointer(&key));
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    /* With an empty trust store, this turns away a peer that shows a certificate instead. */
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_session_id_context(context, key_identity, sizeof key_identity - 1);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* Frames show a cut themselves. */
    *out = context;
    return 0;
}

void tls_close(SSL **connection)
{
    SSL_free(take_pointer(connection));
    ERR_clear_error(); /* What is left there would be blamed on this thread's next connection. */
}

SSL *tls_shake_hands(SSL_CTX *context, int fd, int (*role)(SSL *connection))
{
    autotls SSL *connection = SSL_new(context);
    BIO *socket = BIO_new_socket(fd, BIO_CLOSE);
    SSL_set_bio(connection, socket, socket);
    return role(connection) == 1 ? take_pointer(&connection) : NULL;
}

int tls_read(void *connection, void *data, size_t size)
{
    for (size_t done = 0, count = 0; done < size; done += count)
        if (!SSL_read_ex(connection, (char *)data + done, size - done, &count))
            return -EPIPE;
    return 0;
}

int tls_write(void *connection, void *data, size_t size)
{
    size_t written = 0;
    return SSL_write_ex(connection, data, size, &written) ? 0 : -EPIPE;
}
