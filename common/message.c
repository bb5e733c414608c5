#include "common/message.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "common/file.h"

static ProtobufCBinaryData pack_after(size_t offset, const void *message)
{
    size_t size = offset + protobuf_c_message_get_packed_size(message);
    uint8_t *data = xreallocarray(NULL, size, 1);
    protobuf_c_message_pack(message, data + offset);
    return (ProtobufCBinaryData){ .len = size, .data = data };
}

ProtobufCBinaryData message_pack(const void *message)
{
    return pack_after(0, message);
}

ProtobufCBinaryData message_frame(const void *message)
{
    ProtobufCBinaryData frame = pack_after(FRAME_HEADER_BYTES, message);
    uint32_t header = htonl((uint32_t)(frame.len - FRAME_HEADER_BYTES));
    memcpy(frame.data, &header, sizeof header);
    return frame;
}

size_t frame_length(const uint8_t header[FRAME_HEADER_BYTES])
{
    uint32_t length;
    memcpy(&length, header, sizeof length);
    return ntohl(length);
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size)
{
    return protobuf_c_message_unpack(type, NULL, size, data);
}

void *message_copy(const void *message)
{
    ProtobufCBinaryData packed = message_pack(message);
    autofree uint8_t *data = packed.data;
    return message_unpack(((const ProtobufCMessage *)message)->descriptor, data, packed.len);
}

void message_free(void *message)
{
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}

int message_send(int socket_fd, const void *message)
{
    ProtobufCBinaryData frame = message_frame(message);
    autofree uint8_t *data = frame.data;
    for (size_t done = 0; done < frame.len;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(send(socket_fd, data + done, frame.len - done, MSG_NOSIGNAL));
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

void *message_receive(int fd, const ProtobufCMessageDescriptor *type)
{
    return message_receive_with(NULL, fd, type);
}

void *message_receive_with(ProtobufCAllocator *allocator, int fd,
                           const ProtobufCMessageDescriptor *type)
{
    uint8_t header[FRAME_HEADER_BYTES];
    int result = fd_read_exactly(fd, header, sizeof header);
    void *message = NULL;
    if (result == 0 && frame_length(header) <= MAX_MESSAGE_BYTES) {
        size_t size = frame_length(header);
        autofree uint8_t *data = xreallocarray(NULL, size, 1);
        result = fd_read_exactly(fd, data, size);
        message = result == 0 ? protobuf_c_message_unpack(type, allocator, size, data) : NULL;
    }
    if (!message)
        errno = result < 0 ? -result : EBADMSG;
    return message;
}

int message_save(int dir_fd, const char *path, const void *message, struct error *err)
{
    ProtobufCBinaryData packed = message_pack(message);
    autofree uint8_t *data = packed.data;
    autofree char *draft = xasprintf("%s.new", path);
    if (file_write(dir_fd, draft, 0600, data, packed.len, err) < 0)
        return -err->code;
    if (renameat(dir_fd, draft, dir_fd, path) < 0)
        return error_from_errno(err, "cannot rename %s", draft);
    return 0;
}

void *message_load(int dir_fd, const char *path, const ProtobufCMessageDescriptor *type,
                   struct error *err)
{
    autofree char *data = NULL;
    size_t size = 0;
    if (file_read(dir_fd, path, MAX_MESSAGE_BYTES, &data, &size, err) < 0)
        return NULL;
    void *message = message_unpack(type, data, size);
    if (!message)
        error_set(err, EBADMSG, "%s is damaged", path);
    return message;
}
