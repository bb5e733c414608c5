#include "checkpoint/criu_files.h"

#include <fcntl.h>

#include "common/file.h"
#include "common/message.h"

enum {
    MAGIC_BYTES = 8,
    MAX_RECORD_BYTES = 16 << 20
};

/* One of CRIU's files is two magic numbers, and then records that each follow their size. */
static int open_records(int image_fd, const char *name, int mode)
{
    autoclose int fd = openat(image_fd, name, mode | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && lseek(fd, MAGIC_BYTES, SEEK_SET) >= 0 ? take_fd(&fd) : -1;
}

static void *read_record(int fd, const ProtobufCMessageDescriptor *type)
{
    uint32_t size = 0;
    if (fd_read_exactly(fd, &size, sizeof size) < 0 || size > MAX_RECORD_BYTES)
        return NULL;
    autofree uint8_t *bytes = xcalloc(size + 1, 1);
    return fd_read_exactly(fd, bytes, size) < 0 ? NULL : message_unpack(type, bytes, size);
}

struct criu_process *criu_files_read_processes(int image_fd, size_t *count)
{
    autoclose int fd = open_records(image_fd, "pstree.img", O_RDONLY);
    struct criu_process *processes = NULL;
    *count = 0;
    for (CriuProcess *record; (record = read_record(fd, &criu_process__descriptor)) != NULL;) {
        processes = xreallocarray(processes, *count + 1, sizeof *processes);
        processes[(*count)++] = (struct criu_process){ record->pid, record->parent_pid };
        message_free(record);
    }
    return processes;
}

uint32_t criu_files_read_pages_number(int image_fd, uint32_t pid)
{
    autofree char *name = xasprintf("pagemap-%u.img", pid);
    autoclose int fd = open_records(image_fd, name, O_RDONLY);
    automessage CriuPagemapHead *head = read_record(fd, &criu_pagemap_head__descriptor);
    return head ? head->pages_number : 0;
}

static int open_address_space(int image_fd, uint32_t pid, int mode)
{
    autofree char *name = xasprintf("mm-%u.img", pid);
    return open_records(image_fd, name, mode);
}

CriuAddressSpace *criu_files_read_address_space(int image_fd, uint32_t pid)
{
    autoclose int fd = open_address_space(image_fd, pid, O_RDONLY);
    return read_record(fd, &criu_address_space__descriptor);
}

int criu_files_replace_address_space(int image_fd, uint32_t pid, const CriuAddressSpace *space,
                                     struct error *err)
{
    ProtobufCBinaryData record = message_pack(space);
    autofree uint8_t *bytes = record.data;
    uint32_t size = (uint32_t)record.len;
    autoclose int fd = open_address_space(image_fd, pid, O_WRONLY);
    if (fd < 0 || ftruncate(fd, MAGIC_BYTES) < 0 || fd_write_all(fd, &size, sizeof size) < 0 ||
        fd_write_all(fd, bytes, size) < 0)
        return error_from_errno(err, "cannot write the image");
    return 0;
}
