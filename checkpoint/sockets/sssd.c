#include "checkpoint/sockets/sssd.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "checkpoint/process/mappings.h"
#include "checkpoint/process/pid_list.h"
#include "checkpoint/sockets/loose_sockets.h"
#include "common/file.h"
#include "common/message.h"

#define SOCKET_PATTERN "*/sss/pipes/nss"
#define LIBRARY "libnss_sss.so"

enum {
    GREETING = 1, /* The command that opens a connection. The library never repeats it. */
    MAX_ANSWER_BYTES = 64 << 10,
    ANSWER_PATIENCE_MS = 20,
    CALLER_DEPTH_WORDS = 16, /* The frames of libc's wrappers for system calls are smaller. */
    MAX_STOP_FIELDS = 9,
};

struct answer_header {
    uint32_t length, command, status, reserved;
};

static bool leads_to_sssd(int fd)
{
    struct sockaddr_un peer = { 0 };
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer - 1 }) == 0 &&
           peer.sun_family == AF_UNIX && fnmatch(SOCKET_PATTERN, peer.sun_path, 0) == 0;
}

static struct mapping library_code(int pid)
{
    autofclose FILE *mappings = mappings_open(pid);
    for (struct mapping mapping; mappings_next(mappings, &mapping);)
        if (mapping.is_code && strncmp(mapping.name, LIBRARY, strlen(LIBRARY)) == 0)
            return mapping;
    return (struct mapping){ 0 };
}

/* Leaves alone what it cannot read. */
static void peek(int pid, uintptr_t address, void *into, size_t size)
{
    struct iovec here = { into, size };
    struct iovec there = { (void *)address, size }; // NOLINT(performance-no-int-to-ptr)
    process_vm_readv(pid, &here, 1, &there, 1, 0);
}

/* `call` is a system call's number and its arguments. */
static bool call_uses(int pid, const uintptr_t *call, int fd)
{
    struct pollfd polled = { .fd = -1 };
    switch (call[0]) {
    case SYS_connect:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_sendto:
    case SYS_read:
        return (int)call[1] == fd;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
    case SYS_restart_syscall:
        if (call[2] == 1)
            peek(pid, call[1], &polled, sizeof polled);
        return polled.fd == fd;
    default:
        return false;
    }
}

/* Whether it runs the library's code, or a small function that this has called. */
static bool runs_library(int pid, uintptr_t stack, uintptr_t instruction)
{
    struct mapping code = library_code(pid);
    uintptr_t places[1 + CALLER_DEPTH_WORDS] = { instruction };
    peek(pid, stack, places + 1, CALLER_DEPTH_WORDS * sizeof *places);
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
        if (places[i] >= code.start && places[i] < code.end)
            return true;
    return false;
}

/* The kernel shows where a thread stopped: a system call with its arguments, or else -1; and then
 * its stack and its instruction. One that has ended shows nothing. */
static bool thread_is_looking_up(const struct held_file *file, int thread)
{
    autofree char *path = xasprintf("/proc/%d/task/%d/syscall", file->pid, thread);
    autofree char *text = NULL;
    struct error err;
    if (file_read(AT_FDCWD, path, 256, &text, NULL, &err) < 0)
        return err.code != ENOENT && err.code != ESRCH;
    if (strncmp(text, "running", strlen("running")) == 0)
        return true;
    uintptr_t fields[MAX_STOP_FIELDS];
    char *rest = text;
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        fields[i] = strtoul(rest, &rest, 0);
    return text[0] == '-' ? runs_library(file->pid, fields[1], fields[2])
                          : call_uses(file->pid, fields, file->fd);
}

static bool is_looking_up(const struct held_file *file)
{
    struct error err;
    autofree int *threads = pids_of_threads(file->pid, &err);
    bool found = !threads;
    for (const int *thread = threads; !found && *thread; thread++)
        found = thread_is_looking_up(file, *thread);
    return found;
}

static bool copy_whole_answer(int fd, LooseSocket *socket)
{
    struct answer_header header;
    poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ANSWER_PATIENCE_MS);
    if (recv(fd, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header ||
        header.command == GREETING || header.length < sizeof header ||
        header.length > MAX_ANSWER_BYTES)
        return false;
    autofree uint8_t *answer = xcalloc(1, header.length + 1);
    if (recv(fd, answer, header.length + 1, MSG_PEEK | MSG_DONTWAIT) != header.length)
        return false;
    free(socket->unread.data);
    socket->has_unread = true;
    socket->unread = (ProtobufCBinaryData){ header.length, take_pointer(&answer) };
    return true;
}

static LooseSocket *find_socket(const Manifest *manifest, uint64_t inode)
{
    for (size_t i = 0; i < manifest->n_sockets; i++)
        if (manifest->sockets[i]->inode == inode)
            return manifest->sockets[i];
    return NULL;
}

int sssd_note(Manifest *manifest, const struct held_file *file, struct error *err)
{
    if (file->hold != HOLD_DESCRIPTOR || file->file_system != SOCKFS_MAGIC)
        return 0;
    autoclose int fd = descriptor_borrow(file->pid, file->fd, err);
    if (fd < 0)
        return fd;
    if (!leads_to_sssd(fd))
        return 0;
    uint64_t inode = file->status.stx_ino;
    if (!find_socket(manifest, inode) && loose_socket_add(manifest, fd, NULL, err) < 0)
        return -err->code;
    if (is_looking_up(file) && !copy_whole_answer(fd, find_socket(manifest, inode)))
        return error_set(err, EAGAIN, "it is waiting for sssd to look up a user or a group");
    return 1;
}
