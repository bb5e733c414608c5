#include "common/message.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "checks.h"
#include "common/file.h"
#include "common/wire/job.pb-c.h"

static Share share_on(char *node)
{
    Share share = SHARE__INIT;
    share.node = node;
    return share;
}

/* Returns the errno with which a stream of these bytes is refused. */
static int refusal_of(const char *bytes, size_t size)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    autoclose int reader = ends[0];
    assert_int_equal(fd_write_all(ends[1], bytes, size), 0);
    close(ends[1]);
    assert_null(message_receive(reader, &share__descriptor));
    return errno;
}

static void messages_cross_a_socket_one_by_one(void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    autoclose int sender = ends[0];
    autoclose int receiver = ends[1];
    Share sent[] = { share_on("n1"), share_on("n22") };
    for (size_t i = 0; i < ARRAY_LENGTH(sent); i++)
        assert_int_equal(message_send(sender, &sent[i]), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(sent); i++) {
        automessage Share *received = message_receive(receiver, &share__descriptor);
        assert_string_equal(received->node, sent[i].node);
    }
    cleanup_fd(&receiver);
    assert_int_equal(message_send(sender, &sent[0]), -EPIPE);
}

static void an_early_end_is_told_from_a_bad_frame(void **state)
{
    assert_int_equal(refusal_of("", 0), EPIPE);
    assert_int_equal(refusal_of("\0\0\0\2x", 5), EPIPE);
    assert_int_equal(refusal_of("\0\0\0\1\xff", 5), EBADMSG);
    assert_int_equal(refusal_of("\xff\xff\xff\xff", 4), EBADMSG);
}

static void a_copy_shares_nothing_with_its_original(void **state)
{
    char node[] = "n1";
    Share share = share_on(node);
    automessage Share *copy = message_copy(&share);
    node[1] = '2';
    assert_string_equal(copy->node, "n1");
}

static void a_saved_message_is_private_and_checked_when_loaded(void **state)
{
    char path[] = "/tmp/sublet-message-XXXXXX";
    close(mkstemp(path));
    struct error err;
    Share share = share_on("n1");
    assert_int_equal(message_save(AT_FDCWD, path, &share, &err), 0);
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    automessage Share *loaded = message_load(AT_FDCWD, path, &share__descriptor, &err);
    assert_string_equal(loaded->node, "n1");

    assert_int_equal(truncate(path, 3), 0);
    assert_null(message_load(AT_FDCWD, path, &share__descriptor, &err));
    assert_contains(err.message, "is damaged");
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_cross_a_socket_one_by_one),
        cmocka_unit_test(an_early_end_is_told_from_a_bad_frame),
        cmocka_unit_test(a_copy_shares_nothing_with_its_original),
        cmocka_unit_test(a_saved_message_is_private_and_checked_when_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
