#include "checkpoint/checkpoint.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

#include "checkpoint/binding/placement.h"
#include "checkpoint/criu.h"
#include "checkpoint/examine/examine.h"
#include "checkpoint/examine/stamps.h"
#include "checkpoint/image/image.h"
#include "checkpoint/image/inheritance.h"
#include "checkpoint/image/pages.h"
#include "checkpoint/image/private_folders.h"
#include "checkpoint/process/clocks.h"
#include "checkpoint/process/record_locks.h"
#include "checkpoint/process/timers.h"
#include "checkpoint/sockets/loose_sockets.h"
#include "common/file.h"
#include "common/message.h"
#include "common/units.h"

enum {
    LARGE_DUMP_BYTES = 32 << 20,
    SPOOL_RESERVE_BYTES = 64 << 20 /* A dump that filled it would keep other jobs from starting. */
};

struct dump {
    const struct checkpoint_setup *setup;
    Manifest *manifest;
    struct socket_row *socket_rows;
    struct page_ledger *ledger;
};

static int complete_image(void *context, struct error *err)
{
    const struct dump *dump = context;
    /* After CRIU has read the timers, so that none of them rings early by these clocks. */
    clocks_note(dump->manifest);
    loose_sockets_note_ids(dump->manifest, dump->socket_rows);
    if (inheritance_guide(dump->setup->image_fd, err) < 0 ||
        private_folders_pack(dump->setup->private_folders, dump->setup->image_fd, err) < 0)
        return -err->code;
    return image_seal(dump->setup->image_fd, dump->manifest, dump->ledger, err);
}

static int check_room(const struct checkpoint_setup *setup, struct error *err)
{
    struct statvfs spool;
    if (fstatvfs(setup->image_fd, &spool) < 0)
        return error_from_errno(err, "cannot examine the spool");
    uint64_t needed = setup->room_needed + private_folders_disk_size(setup->private_folders);
    if (setup->room_allowed && needed > setup->room_allowed)
        return error_set(
            err, ENOSPC, "it needs %s in the node's spool, where MaxImageSpace leaves %s",
            format_size((needed >> 20) + 1).text, format_size(setup->room_allowed >> 20).text);
    needed += SPOOL_RESERVE_BYTES;
    uint64_t available = (uint64_t)spool.f_bavail * spool.f_frsize;
    if (needed > available)
        return error_set(err, ENOSPC, "the node's spool has room for %s, and it needs %s",
                         format_size(available >> 20).text, format_size(needed >> 20).text);
    return 0;
}

static int prepare_dump(const struct checkpoint_setup *setup, Manifest *manifest,
                        struct kept_sockets *kept, struct error *err)
{
    if (clocks_join(manifest->root_pid, err) < 0 || criu_take_rights(setup, err) < 0 ||
        examine_job(setup, manifest, kept, err) < 0)
        return -err->code;
    return check_room(setup, err);
}

int checkpoint_examine(const struct checkpoint_setup *setup, const Manifest *facts,
                       struct kept_sockets *kept, struct error *err)
{
    automessage Manifest *manifest = message_copy(facts);
    return prepare_dump(setup, manifest, kept, err);
}

int checkpoint_dump(const struct checkpoint_setup *setup, const Manifest *facts,
                    struct kept_sockets *kept, struct error *err)
{
    automessage Manifest *manifest = message_copy(facts);
    struct dump dump = { .setup = setup, .manifest = manifest };
    if (prepare_dump(setup, manifest, kept, err) < 0 || placement_note(setup, manifest, err) < 0 ||
        loose_sockets_leave_out(manifest, &dump.socket_rows, err) < 0 ||
        (dump.ledger = pages_open_ledger(err)) == NULL)
        return -err->code;
    dump.ledger->is_large_dump = setup->room_needed >= LARGE_DUMP_BYTES;
    int result = criu_dump_tree(setup, manifest, complete_image, &dump, err);
    int cause = result == -EIO ? pages_failure(dump.ledger) : 0;
    return cause ? error_set(err, cause, "cannot write the image: %s", strerror(cause)) : result;
}

struct restore {
    const struct checkpoint_setup *setup;
    const Manifest *manifest;
    bool (*may_resume)(void *context);
    void *context;
    struct page_ledger *ledger;
    bool is_rebuilt;
};

static int before_resuming(void *context, struct error *err)
{
    struct restore *restore = context;
    restore->is_rebuilt = true;
    if (image_verify_deferred(restore->setup->image_fd, restore->manifest, restore->ledger, err) <
            0 ||
        record_locks_retake(restore->manifest, err) < 0 ||
        timers_reset(restore->manifest, err) < 0 ||
        placement_renew(restore->setup, restore->manifest, err) < 0)
        return -err->code;
    /* The low numbers stay free for those who restore the job next time. */
    autofree char *last_pid = xasprintf("%d", restore->manifest->last_pid);
    if (file_set(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", last_pid, err) < 0)
        return -err->code;
    return restore->may_resume(restore->context) ? 0
                                                 : error_set(err, ECANCELED, "it was called off");
}

/* CRIU holds capabilities and trusts its files, so they are verified before it starts. The job's
 * own memory, which is nearly all of a large image, can wait until it is in place. */
static int verify_before_criu(const struct restore *restore, struct error *err)
{
    int image_fd = restore->setup->image_fd;
    pages_defer_large(restore->ledger, restore->manifest);
    if (image_verify(image_fd, restore->manifest, restore->ledger, err) < 0)
        return -err->code;
    pages_choose_premapped(restore->ledger, image_fd, restore->manifest);
    return 0;
}

int checkpoint_restore(const struct checkpoint_setup *setup, const Manifest *manifest,
                       struct kept_sockets kept, bool (*may_resume)(void *context), void *context,
                       struct error *err)
{
    struct restore restore = { setup, manifest, may_resume, context, NULL, false };
    if (clocks_resume(manifest, err) < 0 || criu_take_rights(setup, err) < 0 ||
        (restore.ledger = pages_open_ledger(err)) == NULL ||
        verify_before_criu(&restore, err) < 0 || stamps_verify(manifest, err) < 0 ||
        loose_sockets_supply(manifest, kept, err) < 0 ||
        private_folders_unpack(setup->private_folders, setup->image_fd, err) < 0)
        return -err->code;
    if (criu_restore_tree(setup, manifest, before_resuming, &restore, err) == 0)
        return 0;
    if (!restore.is_rebuilt) /* Damage is the better explanation, if there is any. */
        image_verify_deferred(setup->image_fd, manifest, restore.ledger, err);
    return -err->code;
}
