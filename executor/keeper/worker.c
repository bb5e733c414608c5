#include "executor/keeper/worker.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/memory.h"
#include "executor/cgroup_files.h"
#include "executor/keeper/anchor.h"
#include "executor/keeper/belongings.h"
#include "executor/keeper/gpus.h"
#include "executor/keeper/sandbox.h"
#include "executor/spool_layout.h"

struct errand {
    const Assignment *assignment;
    int folder_fd;
    int image_fd; /* For a restore. */
    const Manifest *manifest;
    const Order *order; /* For an examination or a dump, as is the next. */
    enum insistence insistence;
    int report_fd;
    struct worker_report report;
    struct kept_sockets kept;
};

int open_tools(struct error *err)
{
    autofree char *tools = helper_program("");
    return folder_open(AT_FDCWD, tools, err);
}

/* The user cannot reach it by any path, since the attempt's folder is closed. */
static int make_user_folder(const struct errand *errand, const char *name, struct error *err)
{
    return sandbox_make_user_folder(errand->folder_fd, name,
                                    errand->assignment->launch->context->identity, err);
}

/* The worker ends soon after, so nothing in the result is ever freed. */
static int make_setup(const struct errand *errand, struct checkpoint_setup *setup,
                      struct error *err)
{
    const Assignment *assignment = errand->assignment;
    static const char *folders[] = { "/dev/shm", NULL, NULL };
    folders[1] = xasprintf("%s/" FILES_SCRATCH, assignment->job_mount);
    autofree char *cache = xasprintf("%s/" SPOOL_CACHE, assignment->spool);
    *setup = (struct checkpoint_setup){
        .user = assignment->launch->context->identity,
        .image_fd = errand->image_fd,
        .private_folders = folders,
        .rebuilt_folder = assignment->job_mount,
    };
    if ((setup->tools_fd = open_tools(err)) < 0 ||
        (setup->cache_fd = folder_open(AT_FDCWD, cache, err)) < 0 ||
        (setup->work_fd = make_user_folder(errand, ATTEMPT_CRIU, err)) < 0)
        return -err->code;
    return 0;
}

void worker_discard_image(int folder_fd)
{
    int image_fd = openat(folder_fd, ATTEMPT_IMAGE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *files = image_fd < 0 ? NULL : fdopendir(image_fd);
    if (!files)
        return;
    for (const struct dirent *file; (file = readdir(files)) != NULL;)
        unlinkat(image_fd, file->d_name, 0);
    closedir(files);
}

static int make_saving_setup(const struct errand *errand, struct checkpoint_setup *setup,
                             struct error *err)
{
    const Assignment *assignment = errand->assignment;
    const Order *order = errand->order;
    if (make_setup(errand, setup, err) < 0 ||
        (setup->image_fd = make_user_folder(errand, ATTEMPT_IMAGE, err)) < 0)
        return -err->code;
    setup->cgroup = assignment->job_cgroup->tree;
    setup->room_needed = cgroup_image_size(assignment->job_cgroup);
    setup->room_allowed = order->mib << 20;
    setup->insistence = errand->insistence;
    setup->is_forced = assignment->launch->allocation->job->submission->request->forces_checkpoint;
    setup->is_one_of_many = order->kind == ORDER__KIND__EXAMINE || order->anchors;
    setup->must_move = order->departure == DEPARTURE__EVACUATED;
    allow_many_files(); /* It borrows all of the job's sockets. */
    return 0;
}

static int examine(struct errand *errand, struct error *err)
{
    struct checkpoint_setup setup;
    struct kept_sockets kept = { 0 };
    if (make_saving_setup(errand, &setup, err) < 0 ||
        (errand->order->saves_gpus && gpus_refuse_in_part(errand->assignment, err) < 0))
        return -err->code;
    errand->report.has_belongings = has_belongings(errand->assignment, errand->manifest->root_pid);
    int result = checkpoint_examine(&setup, errand->manifest, &kept, err);
    errand->report.balance = kept.balance;
    return result;
}

static int dump(struct errand *errand, struct error *err)
{
    struct checkpoint_setup setup;
    if (make_saving_setup(errand, &setup, err) < 0)
        return -err->code;
    /* The agent travels with the job, which can then resume after Sublet has been upgraded. */
    if (linkat(errand->folder_fd, ATTEMPT_FILES "/" FILES_AGENT, setup.image_fd, FILES_AGENT, 0) <
        0)
        return error_from_errno(err, "cannot add the agent to the image");
    autoclose int attempts_fd = folder_open(errand->folder_fd, "..", err);
    if (attempts_fd < 0 || fsync(errand->folder_fd) < 0 || fsync(attempts_fd) < 0)
        return error_from_errno(err, "cannot sync the spool");
    Manifest facts = *errand->manifest;
    int refill_fd = -1;
    if ((errand->order->saves_gpus && gpus_empty(errand->assignment, &setup, &facts, err) < 0) ||
        gpus_prepare_refill(errand->assignment, &setup, &facts, &refill_fd, err) < 0)
        return -err->code;
    return checkpoint_dump(&setup, &facts, &errand->kept, err) < 0 ? gpus_undo(refill_fd, err) : 0;
}

static bool ask_keeper(void *context)
{
    int fd = *(const int *)context;
    struct worker_report report = { .kind = WORKER_ASKS_TO_RESUME };
    char answer = 0;
    return send(fd, &report, sizeof report, MSG_NOSIGNAL) > 0 && recv(fd, &answer, 1, 0) == 1;
}

static int restore(struct errand *errand, struct error *err)
{
    struct checkpoint_setup setup;
    int report_fd = errand->report_fd;
    struct kept_sockets kept = { 0 };
    int refill_fd = -1;
    if (make_setup(errand, &setup, err) < 0 ||
        gpus_prepare_refill(errand->assignment, &setup, errand->manifest, &refill_fd, err) < 0 ||
        anchor_fetch(errand->image_fd, errand->manifest, &kept, err) < 0 ||
        checkpoint_restore(&setup, errand->manifest, kept, ask_keeper, &report_fd, err) < 0)
        return -err->code;
    return gpus_refill(refill_fd, err);
}

static int start(int (*work)(struct errand *errand, struct error *err), struct errand errand,
                 const CgroupPaths *cgroup, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot make a socket");
    autoclose int keeper_end = ends[0];
    autoclose int worker_end = ends[1];
    struct worker_report *report = &errand.report;
    pid_t pid = sandbox_fork(cgroup, 0, &report->err);
    if (pid == 0) {
        errand.report_fd = worker_end;
        close(keeper_end);
        bool is_done = report->err.code == 0 && work(&errand, &report->err) == 0;
        report->kind = is_done ? WORKER_DONE : WORKER_FAILED;
        report->kept_count = errand.kept.count;
        if (send(worker_end, report, sizeof *report, MSG_NOSIGNAL) > 0 && is_done)
            descriptors_send(worker_end, errand.kept, &report->err);
        _exit(0);
    }
    if (pid < 0)
        *err = report->err;
    return pid < 0 ? pid : take_fd(&keeper_end);
}

int worker_start_saving(const Assignment *assignment, int folder_fd, const Manifest *facts,
                        const Order *order, enum insistence insistence, struct error *err)
{
    struct errand errand = { .assignment = assignment,
                             .folder_fd = folder_fd,
                             .manifest = facts,
                             .order = order,
                             .insistence = insistence };
    return start(order->kind == ORDER__KIND__EXAMINE ? examine : dump, errand,
                 assignment->dump_cgroup, err);
}

int worker_start_restore(const Assignment *assignment, int folder_fd, int image_fd,
                         const Manifest *manifest, struct error *err)
{
    struct errand errand = {
        .assignment = assignment, .folder_fd = folder_fd, .image_fd = image_fd, .manifest = manifest
    };
    return start(restore, errand, assignment->job_cgroup, err);
}

struct worker_report worker_read(int fd)
{
    struct worker_report report;
    if (recv(fd, &report, sizeof report, 0) != sizeof report) {
        report.kind = WORKER_FAILED;
        error_set(&report.err, EOWNERDEAD, "the process that ran CRIU was killed");
    }
    report.err.message[sizeof report.err.message - 1] = '\0';
    return report;
}

void worker_allow(int fd)
{
    send(fd, "", 1, MSG_NOSIGNAL);
}
