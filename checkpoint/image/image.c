#include "checkpoint/image/image.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "checkpoint/image/block_sum.h"
#include "common/file.h"
#include "common/message.h"

enum {
    IMAGE_FORMAT = 1,
    CHUNK_BYTES = 256 << 10
};

int file_checksum(int fd, uint64_t *checksum)
{
    autofree char *chunk = xreallocarray(NULL, CHUNK_BYTES, 1);
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(read(fd, chunk, CHUNK_BYTES))) > 0)
        XXH3_64bits_update(state, chunk, (size_t)count);
    int result = count < 0 ? -errno : 0;
    *checksum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return result;
}

int image_open_file(int image_fd, const char *name)
{
    return openat(image_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

/* It goes through the page cache, since whoever wrote the file or reads it next does so too. */
static int sum_by_reading(int fd, uint64_t size, uint64_t *checksum)
{
    autofree char *chunk = xreallocarray(NULL, CHUNK_BYTES, 1);
    uint64_t sum = 0;
    for (uint64_t offset = 0; offset < size; offset += CHUNK_BYTES) {
        size_t length = MIN(size - offset, CHUNK_BYTES);
        int result = fd_read_exactly(fd, chunk, length);
        if (result < 0)
            return result;
        sum += block_sum(chunk, length, offset);
    }
    *checksum = sum;
    return 0;
}

/* The row may be NULL. */
static int sum_file(int fd, uint64_t size, const struct page_row *row, uint64_t *checksum)
{
    if (row && row->failure)
        return -row->failure;
    if (!row || row->bytes != size)
        return sum_by_reading(fd, size, checksum);
    *checksum = row->checksum;
    return 0;
}

static int fail_file(int result, const char *verb, const char *name, struct error *err)
{
    return error_set(err, -result, "cannot %s %s of the image: %s", verb, name, strerror(-result));
}

/* Starts the file on its way to the disk, so that all of them travel together. */
static int list_file(int image_fd, char *name, struct page_ledger *ledger, Manifest *manifest,
                     struct error *err)
{
    autoclose int fd = image_open_file(image_fd, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE) < 0)
        return fail_file(-errno, "write", name, err);
    ImageFile file = IMAGE_FILE__INIT;
    int result =
        sum_file(fd, (uint64_t)status.st_size, page_ledger_row(ledger, name), &file.checksum);
    if (result < 0)
        return fail_file(result, "write", name, err);
    file.name = name;
    file.size = (uint64_t)status.st_size;
    file.mode = status.st_mode & ACCESSPERMS;
    manifest->files = xreallocarray(manifest->files, manifest->n_files + 1, sizeof(ImageFile *));
    manifest->files[manifest->n_files++] = message_copy(&file);
    return 0;
}

static int list_files(int image_fd, struct page_ledger *ledger, Manifest *manifest,
                      struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandirat(image_fd, ".", &entries, NULL, alphasort);
    int result = count < 0 ? error_from_errno(err, "cannot list the image") : 0;
    for (int i = 0; i < count; i++) {
        if (result == 0 && entries[i]->d_name[0] != '.')
            result = list_file(image_fd, entries[i]->d_name, ledger, manifest, err);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int sync_file(int image_fd, const char *name, struct error *err)
{
    autoclose int fd = image_open_file(image_fd, name);
    return fd < 0 || fsync(fd) < 0 ? error_from_errno(err, "cannot sync %s of the image", name) : 0;
}

int image_seal(int image_fd, Manifest *manifest, struct page_ledger *ledger, struct error *err)
{
    if (list_files(image_fd, ledger, manifest, err) < 0)
        return -err->code;
    SealedManifest sealed = SEALED_MANIFEST__INIT;
    sealed.format = IMAGE_FORMAT;
    sealed.manifest = message_pack(manifest);
    autofree uint8_t *packed = sealed.manifest.data;
    sealed.checksum = XXH3_64bits(packed, sealed.manifest.len);
    if (message_save(image_fd, MANIFEST_FILE, &sealed, err) < 0 ||
        sync_file(image_fd, MANIFEST_FILE, err) < 0)
        return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (sync_file(image_fd, manifest->files[i]->name, err) < 0)
            return -err->code;
    return sync_file(image_fd, ".", err);
}

static bool has_plain_names(const Manifest *manifest)
{
    for (size_t i = 0; i < manifest->n_files; i++)
        if (strchr(manifest->files[i]->name, '/'))
            return false;
    return true;
}

Manifest *image_read_manifest(int image_fd, struct error *err)
{
    automessage SealedManifest *sealed =
        message_load(image_fd, MANIFEST_FILE, &sealed_manifest__descriptor, err);
    if (!sealed)
        return NULL;
    if (sealed->format != IMAGE_FORMAT) {
        error_set(err, ENOTSUP, "the image has format %u, and this Sublet reads %d", sealed->format,
                  IMAGE_FORMAT);
        return NULL;
    }
    ProtobufCBinaryData bytes = sealed->manifest;
    automessage Manifest *manifest = message_unpack(&manifest__descriptor, bytes.data, bytes.len);
    if (XXH3_64bits(bytes.data, bytes.len) != sealed->checksum || !manifest ||
        !has_plain_names(manifest)) {
        error_set(err, EBADMSG, "the image's manifest is damaged");
        return NULL;
    }
    return take_pointer(&manifest);
}

static const struct page_row *deferred_row(struct page_ledger *ledger, const ImageFile *file)
{
    const struct page_row *row =
        ledger && ledger->length ? page_ledger_row(ledger, file->name) : NULL;
    return row && row->is_deferred ? row : NULL;
}

static int fail_damaged(const ImageFile *file, struct error *err)
{
    return error_set(err, EBADMSG, "%s of the image is damaged", file->name);
}

/* Also has the disk start on a file that is about to be summed, so that all travel together. */
static int verify_size(int image_fd, const ImageFile *file, bool is_deferred, struct error *err)
{
    autoclose int fd = image_open_file(image_fd, file->name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_file(-errno, "read", file->name, err);
    if (!is_deferred)
        posix_fadvise(fd, 0, CHUNK_BYTES, POSIX_FADV_WILLNEED);
    return (uint64_t)status.st_size == file->size ? 0 : fail_damaged(file, err);
}

static int verify_sum(int image_fd, const ImageFile *file, const struct page_row *row,
                      struct error *err)
{
    autoclose int fd = image_open_file(image_fd, file->name);
    uint64_t checksum = 0;
    int result = fd < 0 ? -errno : sum_file(fd, file->size, row, &checksum);
    if (result < 0)
        return fail_file(result, "read", file->name, err);
    return checksum == file->checksum ? 0 : fail_damaged(file, err);
}

int image_verify(int image_fd, const Manifest *manifest, struct page_ledger *ledger,
                 struct error *err)
{
    ImageFile *const *files = manifest->files;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (verify_size(image_fd, files[i], deferred_row(ledger, files[i]) != NULL, err) < 0)
            return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (!deferred_row(ledger, files[i]) && verify_sum(image_fd, files[i], NULL, err) < 0)
            return -err->code;
    return 0;
}

int image_verify_deferred(int image_fd, const Manifest *manifest, struct page_ledger *ledger,
                          struct error *err)
{
    for (size_t i = 0; i < manifest->n_files; i++) {
        const struct page_row *row = deferred_row(ledger, manifest->files[i]);
        if (row && verify_sum(image_fd, manifest->files[i], row, err) < 0)
            return -err->code;
    }
    return 0;
}

uint64_t image_size(const Manifest *manifest)
{
    uint64_t size = 0;
    for (size_t i = 0; i < manifest->n_files; i++)
        size += manifest->files[i]->size;
    return size;
}
