#include "checkpoint/checkpoint.h"

#include <fcntl.h>

#include "checkpoint/criu.h"
#include "checkpoint/examine.h"
#include "checkpoint/image.h"
#include "checkpoint/private_folders.h"
#include "common/file.h"
#include "common/message.h"

struct dump {
    const struct checkpoint_setup *setup;
    Manifest *manifest;
};

static int complete_image(void *context, struct error *err)
{
    const struct dump *dump = context;
    if (private_folders_pack(dump->setup->private_folders, dump->setup->image_fd, err) < 0)
        return -err->code;
    return image_seal(dump->setup->image_fd, dump->manifest, err);
}

int checkpoint_dump(const struct checkpoint_setup *setup, const Manifest *facts, struct error *err)
{
    automessage Manifest *manifest = message_copy(facts);
    if (criu_take_rights(setup, err) < 0 || examine_job(setup, manifest, err) < 0)
        return -err->code;
    struct dump dump = { setup, manifest };
    return criu_dump_tree(setup, manifest->root_pid, complete_image, &dump, err);
}

struct restore {
    const Manifest *manifest;
    bool (*may_resume)(void *context);
    void *context;
};

static int before_resuming(void *context, struct error *err)
{
    const struct restore *restore = context;
    /* The low numbers stay free for those who restore the job next time. */
    autofree char *last_pid = xasprintf("%d", restore->manifest->last_pid);
    if (file_set(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", last_pid, err) < 0)
        return -err->code;
    return restore->may_resume(restore->context) ? 0
                                                 : error_set(err, ECANCELED, "it was called off");
}

int checkpoint_restore(const struct checkpoint_setup *setup, const Manifest *manifest,
                       bool (*may_resume)(void *context), void *context, struct error *err)
{
    if (criu_take_rights(setup, err) < 0 || image_verify(setup->image_fd, manifest, err) < 0 ||
        examine_files_again(manifest, err) < 0 ||
        private_folders_unpack(setup->private_folders, setup->image_fd, err) < 0)
        return -err->code;
    struct restore restore = { manifest, may_resume, context };
    return criu_restore_tree(setup, before_resuming, &restore, err);
}
