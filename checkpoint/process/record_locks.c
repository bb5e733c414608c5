#include "checkpoint/process/record_locks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "checkpoint/process/puppet.h"
#include "common/message.h"

int record_locks_note(Manifest *manifest, const struct held_file *file, struct error *err)
{
    /* Such as "lock: 1: POSIX  ADVISORY  WRITE 1234 00:2f:17 128 EOF". */
    for (const char *line = file->info; (line = strstr(line, ": POSIX ")) != NULL; line++) {
        char type[8];
        char first[24];
        char last[24];
        if (!PUPPETS_WORK ||
            sscanf(line, ": POSIX %*s %7s %*s %*s %23s %23s", type, first, last) != 3)
            return error_set(err, EAGAIN, "it holds a lock on %s", file->path);
        RecordLock lock = RECORD_LOCK__INIT;
        lock.pid = file->pid;
        lock.fd = file->fd;
        lock.is_exclusive = strcmp(type, "WRITE") == 0;
        lock.start = strtoll(first, NULL, 10);
        lock.length = strcmp(last, "EOF") == 0 ? 0 : strtoll(last, NULL, 10) - lock.start + 1;
        manifest->locks =
            xreallocarray(manifest->locks, manifest->n_locks + 1, sizeof(RecordLock *));
        manifest->locks[manifest->n_locks++] = message_copy(&lock);
    }
    return 0;
}

int record_locks_retake(const Manifest *manifest, struct error *err)
{
    for (size_t i = 0; i < manifest->n_locks; i++) {
        const RecordLock *lock = manifest->locks[i];
        struct flock range = { .l_type = lock->is_exclusive ? F_WRLCK : F_RDLCK,
                               .l_whence = SEEK_SET,
                               .l_start = lock->start,
                               .l_len = lock->length };
        struct puppet *puppet = puppet_take(lock->pid);
        long result = PUPPET_CALL(puppet, SYS_fcntl, (unsigned)lock->fd, F_SETLK,
                                  puppet_put(puppet, &range, sizeof range));
        errno = puppet_release(puppet) ?: (int)-result;
        if (errno)
            return error_from_errno(err, "cannot give process %d its lock back", lock->pid);
    }
    return 0;
}
