#include "checkpoint/image.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "common/file.h"
#include "common/message.h"

#define MANIFEST_FILE "manifest"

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

static int open_member(int image_fd, const char *name)
{
    return openat(image_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

/* Starts the file on its way to the disk, so that all of them travel together. */
static int list_file(int image_fd, char *name, Manifest *manifest, struct error *err)
{
    autoclose int fd = open_member(image_fd, name);
    struct stat status;
    ImageFile file = IMAGE_FILE__INIT;
    if (fd < 0 || fstat(fd, &status) < 0 || sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE) < 0 ||
        file_checksum(fd, &file.checksum) < 0)
        return error_from_errno(err, "cannot read %s of the image", name);
    file.name = name;
    file.size = (uint64_t)status.st_size;
    file.mode = status.st_mode & ACCESSPERMS;
    manifest->files = xreallocarray(manifest->files, manifest->n_files + 1, sizeof(ImageFile *));
    manifest->files[manifest->n_files++] = message_copy(&file);
    return 0;
}

static int list_files(int image_fd, Manifest *manifest, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandirat(image_fd, ".", &entries, NULL, alphasort);
    int result = count < 0 ? error_from_errno(err, "cannot list the image") : 0;
    for (int i = 0; i < count; i++) {
        if (result == 0 && entries[i]->d_name[0] != '.')
            result = list_file(image_fd, entries[i]->d_name, manifest, err);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int sync_file(int image_fd, const char *name, struct error *err)
{
    autoclose int fd = open_member(image_fd, name);
    return fd < 0 || fsync(fd) < 0 ? error_from_errno(err, "cannot sync %s of the image", name) : 0;
}

int image_seal(int image_fd, Manifest *manifest, struct error *err)
{
    if (list_files(image_fd, manifest, err) < 0)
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

int image_verify(int image_fd, const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_files; i++) {
        const ImageFile *file = manifest->files[i];
        autoclose int fd = open_member(image_fd, file->name);
        uint64_t checksum = 0;
        if (fd < 0 || file_checksum(fd, &checksum) < 0)
            return error_from_errno(err, "cannot read %s of the image", file->name);
        if (checksum != file->checksum)
            return error_set(err, EBADMSG, "%s of the image is damaged", file->name);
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

/* On a stream each file is its size, in eight bytes with the highest first, and then its bytes. The
 * manifest comes first, and the others in its order. */

static int fail_stream(int result, const char *name, struct error *err)
{
    return error_set(err, ECONNABORTED, "the transfer of %s broke off: %s", name,
                     strerror(-result));
}

static int send_file(int image_fd, const char *name, struct image_stream output, struct error *err)
{
    autoclose int fd = open_member(image_fd, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_from_errno(err, "cannot read %s of the image", name);
    uint64_t header = htobe64((uint64_t)status.st_size);
    int result = output.move(output.context, &header, sizeof header);
    autofree char *chunk = xreallocarray(NULL, CHUNK_BYTES, 1);
    for (uint64_t left = (uint64_t)status.st_size, size; result == 0 && left > 0; left -= size) {
        size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
        result = fd_read_exactly(fd, chunk, size) ?: output.move(output.context, chunk, size);
    }
    return result < 0 ? fail_stream(result, name, err) : 0;
}

int image_send(int image_fd, struct image_stream output, struct error *err)
{
    automessage Manifest *manifest = image_read_manifest(image_fd, err);
    if (!manifest || send_file(image_fd, MANIFEST_FILE, output, err) < 0)
        return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (send_file(image_fd, manifest->files[i]->name, output, err) < 0)
            return -err->code;
    return 0;
}

static int receive_file(int image_fd, const char *name, mode_t mode, struct image_stream input,
                        struct error *err)
{
    autoclose int fd = openat(image_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, (mode & ACCESSPERMS) | 0444) < 0)
        return error_from_errno(err, "cannot write %s of the image", name);
    uint64_t header = 0;
    int result = input.move(input.context, &header, sizeof header);
    autofree char *chunk = xreallocarray(NULL, CHUNK_BYTES, 1);
    for (uint64_t left = be64toh(header), size; result == 0 && left > 0; left -= size) {
        size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
        result = input.move(input.context, chunk, size);
        if (result == 0 && fd_write_all(fd, chunk, size) < 0)
            return error_from_errno(err, "cannot write %s of the image", name);
    }
    return result < 0 ? fail_stream(result, name, err) : 0;
}

int image_receive(int image_fd, struct image_stream input, struct error *err)
{
    if (receive_file(image_fd, MANIFEST_FILE, 0600, input, err) < 0)
        return -err->code;
    automessage Manifest *manifest = image_read_manifest(image_fd, err);
    if (!manifest)
        return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (receive_file(image_fd, manifest->files[i]->name, manifest->files[i]->mode, input, err) <
            0)
            return -err->code;
    return 0;
}
