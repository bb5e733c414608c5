/* Protobuf messages in memory, in files, and framed on blocking streams. A frame is the message's
 * length, in four bytes with the highest first, and then the message. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/error.h"
#include "common/memory.h"

enum {
    FRAME_HEADER_BYTES = 4,
    MAX_SCRIPT_BYTES = 16 << 20,
    MAX_MESSAGE_BYTES = 32 << 20,
};

/* For a pointer to an unpacked message of any type. */
#define automessage cleanup_with(cleanup_message)

/* Sets an optional scalar field. */
#define MESSAGE_SET(message, field, value) ((message)->has_##field = 1, (message)->field = (value))

/* The caller frees the data of these two. */
ProtobufCBinaryData message_pack(const void *message);
ProtobufCBinaryData message_frame(const void *message);

/* The length that a frame's header announces. */
size_t frame_length(const uint8_t header[FRAME_HEADER_BYTES]);

/* Returns NULL if the bytes are not such a message. Free the result with message_free(). */
void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size);
void *message_copy(const void *message);
void message_free(void *message); /* Accepts NULL. */

/* Returns 0 or a negative errno. Raises no SIGPIPE. */
int message_send(int socket_fd, const void *message);

/* Returns NULL with errno set: EPIPE at the end of the stream, EBADMSG for a bad frame. */
void *message_receive(int fd, const ProtobufCMessageDescriptor *type);

/* The same, in memory from the allocator, or if that is NULL, from malloc. */
void *message_receive_with(ProtobufCAllocator *allocator, int fd,
                           const ProtobufCMessageDescriptor *type);

/* The file is private, holds no frame header, and appears whole or not at all. It is not synced. */
int message_save(int dir_fd, const char *path, const void *message, struct error *err);
void *message_load(int dir_fd, const char *path, const ProtobufCMessageDescriptor *type,
                   struct error *err);

static inline void cleanup_message(void *variable)
{
    message_free(*(void **)variable);
}
