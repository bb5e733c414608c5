#include "checkpoint/image/image.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "../common/checks.h"
#include "checkpoint/image/block_sum.h"
#include "checkpoint/image/disk_stream.h"
#include "checkpoint/image/image_transfer.h"
#include "common/file.h"
#include "common/message.h"

enum {
    PAGES_BYTES = 600 * 1000 /* More than is read or sent at once. */
};

/* A sealed image of three files, an empty folder, and a stream in memory. */
struct fixture {
    char *folder;
    int image_fd, copy_fd;
    Manifest *manifest;
    char *stream;
    size_t length, position;
};

static void put(const struct fixture *f, const char *name, const void *data, size_t size)
{
    struct error err;
    assert_int_equal(file_write(f->image_fd, name, 0600, data, size, &err), 0);
}

static int set_up(void **state)
{
    struct fixture *f = *state = xcalloc(1, sizeof *f);
    struct error err;
    f->folder = xasprintf("%s/sublet-image-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(f->folder));
    autoclose int folder_fd = folder_open(AT_FDCWD, f->folder, &err);
    f->image_fd = folder_make(folder_fd, "image", 0700, &err);
    f->copy_fd = folder_make(folder_fd, "copy", 0700, &err);

    autofree uint8_t *pages = xcalloc(PAGES_BYTES, 1);
    for (size_t i = 0; i < PAGES_BYTES; i++)
        pages[i] = (uint8_t)(i % 251);
    put(f, "pages", pages, PAGES_BYTES);
    put(f, "core", "registers", 9);
    put(f, "empty", "", 0);
    Manifest manifest = MANIFEST__INIT;
    manifest.root_pid = 42;
    f->manifest = message_copy(&manifest);
    return image_seal(f->image_fd, f->manifest, NULL, &err);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static int tear_down(void **state)
{
    autofree struct fixture *f = *state;
    autofree char *folder = f->folder;
    close(f->image_fd);
    close(f->copy_fd);
    message_free(f->manifest);
    free(f->stream);
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int write_stream(void *context, void *data, size_t size)
{
    struct fixture *f = context;
    f->stream = xreallocarray(f->stream, f->length + size, 1);
    memcpy(f->stream + f->length, data, size);
    f->length += size;
    return 0;
}

static int read_stream(void *context, void *data, size_t size)
{
    struct fixture *f = context;
    if (size > f->length - f->position)
        return -EPIPE;
    memcpy(data, f->stream + f->position, size);
    f->position += size;
    return 0;
}

static int break_stream(void *context, void *data, size_t size)
{
    return -ECONNRESET;
}

static void send_image(struct fixture *f)
{
    struct error err;
    assert_int_equal(image_send(f->image_fd, (struct image_stream){ write_stream, f }, &err), 0);
}

static int receive_image(struct fixture *f, struct error *err)
{
    return image_receive(f->copy_fd, (struct image_stream){ read_stream, f }, err);
}

static SealedManifest *load_seal(const struct fixture *f)
{
    struct error err;
    return message_load(f->image_fd, "manifest", &sealed_manifest__descriptor, &err);
}

static void assert_unreadable(const struct fixture *f, int code, const char *part)
{
    struct error err;
    assert_null(image_read_manifest(f->image_fd, &err));
    assert_int_equal(err.code, code);
    assert_contains(err.message, part);
}

static void a_sealed_image_lists_its_files_and_verifies(void **state)
{
    struct fixture *f = *state;
    struct error err;
    automessage Manifest *manifest = image_read_manifest(f->image_fd, &err);
    assert_int_equal(manifest->root_pid, 42);
    assert_int_equal(manifest->n_files, 3);
    assert_int_equal(image_size(manifest), PAGES_BYTES + 9);
    assert_int_equal(image_verify(f->image_fd, manifest, NULL, &err), 0);
}

static void a_file_that_changed_or_shrank_or_went_is_named(void **state)
{
    struct fixture *f = *state;
    struct error err;
    autoclose int fd = openat(f->image_fd, "pages", O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, "\xff", 1, PAGES_BYTES - 1), 1);
    assert_int_equal(image_verify(f->image_fd, f->manifest, NULL, &err), -EBADMSG);
    assert_string_equal(err.message, "pages of the image is damaged");

    put(f, "core", "register", 8);
    assert_int_equal(image_verify(f->image_fd, f->manifest, NULL, &err), -EBADMSG);
    assert_string_equal(err.message, "core of the image is damaged");

    assert_int_equal(unlinkat(f->image_fd, "core", 0), 0);
    assert_int_equal(image_verify(f->image_fd, f->manifest, NULL, &err), -ENOENT);
    assert_contains(err.message, "cannot read core");
}

static void blocks_sum_alike_in_any_order_but_not_in_another_place(void **state)
{
    static char data[2 * SUM_BLOCK_BYTES + 5] = "first";
    const char *rest = data + SUM_BLOCK_BYTES;
    size_t rest_size = sizeof data - SUM_BLOCK_BYTES;
    assert_int_equal(block_sum(rest, rest_size, SUM_BLOCK_BYTES) +
                         block_sum(data, SUM_BLOCK_BYTES, 0),
                     block_sum(data, sizeof data, 0));
    assert_int_not_equal(block_sum(rest, SUM_BLOCK_BYTES, 0) +
                             block_sum(data, SUM_BLOCK_BYTES, SUM_BLOCK_BYTES),
                         block_sum(data, sizeof data - 5, 0));
}

static void seal_again(struct fixture *f)
{
    struct error err;
    assert_int_equal(unlinkat(f->image_fd, "manifest", 0), 0);
    message_free(f->manifest);
    f->manifest = message_copy(&(Manifest)MANIFEST__INIT);
    assert_int_equal(image_seal(f->image_fd, f->manifest, NULL, &err), 0);
}

static void a_deferred_file_is_judged_by_what_was_read_of_it(void **state)
{
    struct fixture *f = *state;
    struct error err;
    put(f, "pages-3.img", "memory", 6);
    seal_again(f);
    autofree struct page_ledger *ledger = xcalloc(1, sizeof *ledger);
    struct page_row *row = page_ledger_row(ledger, "pages-3.img");
    row->is_deferred = true;
    row->bytes = 6;
    row->checksum = block_sum("memory", 6, 0);
    assert_int_equal(image_verify_deferred(f->image_fd, f->manifest, ledger, &err), 0);
    row->checksum = block_sum("memorx", 6, 0);
    assert_int_equal(image_verify_deferred(f->image_fd, f->manifest, ledger, &err), -EBADMSG);

    row->bytes = 0; /* CRIU has read it by itself. */
    assert_int_equal(image_verify_deferred(f->image_fd, f->manifest, ledger, &err), 0);
    put(f, "pages-3.img", "memorx", 6);
    assert_int_equal(image_verify(f->image_fd, f->manifest, ledger, &err), 0);
    assert_int_equal(image_verify_deferred(f->image_fd, f->manifest, ledger, &err), -EBADMSG);
}

static void a_write_that_failed_unnoticed_forbids_the_seal(void **state)
{
    struct fixture *f = *state;
    struct error err;
    put(f, "pages-1.img", "", 0);
    autofree struct page_ledger *ledger = xcalloc(1, sizeof *ledger);
    page_ledger_row(ledger, "pages-1.img")->failure = ENOSPC;
    assert_int_equal(image_seal(f->image_fd, f->manifest, ledger, &err), -ENOSPC);
}

static void files_around_the_size_of_the_buffers_arrive_whole(void **state)
{
    struct fixture *f = *state;
    struct error err;
    static const size_t sizes[] = { DISK_STREAM_BYTES - DISK_ALIGNMENT, DISK_STREAM_BYTES,
                                    DISK_STREAM_BYTES + DISK_ALIGNMENT,
                                    2 * DISK_STREAM_BYTES + 77 };
    size_t count = 3 * DISK_STREAM_BYTES / sizeof(size_t);
    autofree size_t *words = xcalloc(count, sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i;
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
        autofree char *name = xasprintf("large-%zu", i);
        put(f, name, words + i, sizes[i]);
    }
    seal_again(f);
    send_image(f);
    assert_int_equal(receive_image(f, &err), 0);
    assert_int_equal(image_verify(f->copy_fd, f->manifest, NULL, &err), 0);
}

static void a_damaged_or_missing_manifest_is_refused(void **state)
{
    struct fixture *f = *state;
    struct error err;
    automessage SealedManifest *sealed = load_seal(f);
    sealed->manifest.data[1] ^= 1;
    assert_int_equal(message_save(f->image_fd, "manifest", sealed, &err), 0);
    assert_unreadable(f, EBADMSG, "manifest is damaged");
    put(f, "manifest", "", 0);
    assert_unreadable(f, EBADMSG, "manifest");
    assert_int_equal(unlinkat(f->image_fd, "manifest", 0), 0);
    assert_unreadable(f, ENOENT, "manifest");
}

static void a_later_format_is_refused(void **state)
{
    struct fixture *f = *state;
    struct error err;
    automessage SealedManifest *sealed = load_seal(f);
    sealed->format = 999;
    assert_int_equal(message_save(f->image_fd, "manifest", sealed, &err), 0);
    assert_unreadable(f, ENOTSUP, "has format 999");
}

static void an_image_arrives_whole_and_readable(void **state)
{
    struct fixture *f = *state;
    struct error err;
    send_image(f);
    assert_int_equal(receive_image(f, &err), 0);
    assert_int_equal(f->position, f->length);
    automessage Manifest *manifest = image_read_manifest(f->copy_fd, &err);
    assert_int_equal(image_size(manifest), PAGES_BYTES + 9);
    assert_int_equal(image_verify(f->copy_fd, manifest, NULL, &err), 0);
    struct stat status;
    assert_int_equal(fstatat(f->copy_fd, "pages", &status, 0), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0644);
}

static void damage_on_the_way_is_found_by_verifying(void **state)
{
    struct fixture *f = *state;
    struct error err;
    send_image(f);
    f->stream[f->length / 2] ^= 1;
    assert_int_equal(receive_image(f, &err), 0);
    assert_int_equal(image_verify(f->copy_fd, f->manifest, NULL, &err), -EBADMSG);
}

static void a_transfer_that_breaks_off_is_not_taken_for_damage(void **state)
{
    struct fixture *f = *state;
    struct error err;
    assert_int_equal(image_send(f->image_fd, (struct image_stream){ break_stream, f }, &err),
                     -ECONNABORTED);
    send_image(f);
    f->length--;
    assert_int_equal(receive_image(f, &err), -ECONNABORTED);
    assert_contains(err.message, "the transfer of pages broke off");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_sealed_image_lists_its_files_and_verifies),
        TEST(a_file_that_changed_or_shrank_or_went_is_named),
        TEST(blocks_sum_alike_in_any_order_but_not_in_another_place),
        TEST(a_deferred_file_is_judged_by_what_was_read_of_it),
        TEST(a_write_that_failed_unnoticed_forbids_the_seal),
        TEST(files_around_the_size_of_the_buffers_arrive_whole),
        TEST(a_damaged_or_missing_manifest_is_refused),
        TEST(a_later_format_is_refused),
        TEST(an_image_arrives_whole_and_readable),
        TEST(damage_on_the_way_is_found_by_verifying),
        TEST(a_transfer_that_breaks_off_is_not_taken_for_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
