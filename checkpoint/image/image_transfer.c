/* On a stream each file is its size, in eight bytes with the highest first, and then its bytes. The
 * manifest comes first, and the others in its order. */
#include "checkpoint/image/image_transfer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "checkpoint/image/disk_stream.h"
#include "checkpoint/image/image.h"
#include "common/memory.h"
#include "common/message.h"

struct transfer {
    int image_fd;
    struct disk_stream *disk;
    struct image_stream peer;
    bool is_broken; /* The peer failed, and not the disk. */
};

static int move(void *context, void *data, size_t size)
{
    struct transfer *transfer = context;
    int result = transfer->peer.move(transfer->peer.context, data, size);
    transfer->is_broken = result < 0;
    return result;
}

static int conclude(const struct transfer *transfer, int result, const char *verb, const char *name,
                    struct error *err)
{
    if (result == 0)
        return 0;
    if (transfer->is_broken)
        return error_set(err, ECONNABORTED, "the transfer of %s broke off: %s", name,
                         strerror(-result));
    return error_set(err, -result, "cannot %s %s of the image: %s", verb, name, strerror(-result));
}

static int send_file(struct transfer *transfer, const char *name, struct error *err)
{
    autoclose int fd = image_open_file(transfer->image_fd, name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return conclude(transfer, -errno, "read", name, err);
    uint64_t size = (uint64_t)status.st_size, header = htobe64(size);
    int result = move(transfer, &header, sizeof header)
                     ?: disk_stream_read(transfer->disk, fd, size, move, transfer);
    return conclude(transfer, result, "read", name, err);
}

int image_send(int image_fd, struct image_stream output, struct error *err)
{
    cleanup_with(disk_stream_cleanup) struct disk_stream *disk = disk_stream_new();
    if (!disk)
        return error_set(err, ENOMEM, "there is no memory to send the image");
    struct transfer transfer = { image_fd, disk, output, false };
    automessage Manifest *manifest = image_read_manifest(image_fd, err);
    if (!manifest || send_file(&transfer, MANIFEST_FILE, err) < 0)
        return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (send_file(&transfer, manifest->files[i]->name, err) < 0)
            return -err->code;
    return 0;
}

static int receive_file(struct transfer *transfer, const char *name, mode_t mode, struct error *err)
{
    autoclose int fd =
        openat(transfer->image_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, (mode & ACCESSPERMS) | 0444) < 0)
        return conclude(transfer, -errno, "write", name, err);
    uint64_t header = 0;
    int result = move(transfer, &header, sizeof header);
    if (result == 0) {
        if (be64toh(header) >= DISK_STREAM_BYTES)
            disk_stream_expect_large(transfer->disk);
        disk_stream_begin_writing(transfer->disk, fd);
        disk_stream_write(transfer->disk, be64toh(header), move, transfer);
        result = disk_stream_end_writing(transfer->disk);
    }
    return conclude(transfer, result, "write", name, err);
}

int image_receive(int image_fd, struct image_stream input, struct error *err)
{
    cleanup_with(disk_stream_cleanup) struct disk_stream *disk = disk_stream_new();
    if (!disk)
        return error_set(err, ENOMEM, "there is no memory to receive the image");
    struct transfer transfer = { image_fd, disk, input, false };
    if (receive_file(&transfer, MANIFEST_FILE, 0600, err) < 0)
        return -err->code;
    automessage Manifest *manifest = image_read_manifest(image_fd, err);
    if (!manifest)
        return -err->code;
    for (size_t i = 0; i < manifest->n_files; i++)
        if (receive_file(&transfer, manifest->files[i]->name, manifest->files[i]->mode, err) < 0)
            return -err->code;
    return 0;
}
