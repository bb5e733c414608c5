/* srun: runs a step, in a job that exists or in one of its own. */
#include <fcntl.h>
#include <malloc.h>
#include <string.h>

#include "cli/binding_options.h"
#include "cli/cluster_choice.h"
#include "cli/context.h"
#include "cli/job_values.h"
#include "cli/slurm/srun_request.h"
#include "cli/step/loop.h"
#include "cli/step/multi_prog.h"
#include "cli/step/step.h"
#include "cli/submit.h"
#include "common/file.h"
#include "common/job_mount.h"

enum {
    EXIT_BAD_OPTION = 255, /* As Slurm's. */
    MAX_MULTI_PROG_BYTES = 16 << 20,
    KEPT_HEAP_BYTES = 16 << 20,
};

static struct {
    struct srun_options options;
    uint32_t enclosing_id; /* Of the job that the environment describes, or 0. */
    struct event_base *loop;
    struct writer *writer;
    struct lease *lease;
    char *multi_prog;
    char *work_dir;
} srun;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *enclosing_job(void)
{
    return variable("SLURM_JOB_ID") ?: variable("SLURM_JOBID");
}

static struct words *command_words(void)
{
    return &srun.options.invocation.line.operands;
}

static void say_waiting(struct writer *writer, uint32_t id)
{
    writer_say(writer, "job %u queued and waiting for resources", id);
}

static void say_waited(struct writer *writer, uint32_t id)
{
    writer_say(writer, "job %u has been allocated resources", id);
}

static int describe_new_job(JobRequest *out, struct error *err)
{
    struct srun_options *options = &srun.options;
    if (options->first_node)
        return error_set(err, EINVAL, "--relative works only in a job that exists");
    if (job_options_finish(&options->job, basename(command_words()->items[0]), NULL, err) < 0 ||
        cluster_choice_check(options->job.clusters, NULL, err) < 0)
        return -err->code;
    JobRequest request = options->job.request;
    request.command = command_words()->items[0];
    if (options->overcommit) { /* The job has room for one task on each node. */
        uint32_t per_node = request.tasks_per_node;
        if (!request.min_nodes && request.tasks && per_node) {
            MESSAGE_SET(&request, min_nodes, (request.tasks - 1) / per_node + 1);
            MESSAGE_SET(&request, max_nodes, request.min_nodes);
        }
        request.has_tasks = request.has_tasks_per_node = false;
    }
    *out = request;
    return 0;
}

/* As in Slurm, the test is of a new job, also from inside another. */
static int test_job(struct error *err)
{
    JobRequest request;
    if (describe_new_job(&request, err) < 0)
        return -err->code;
    return submit_test(&request, NULL, srun.options.quiet, err);
}

static int acquire_job(struct error *err)
{
    const struct srun_options *options = &srun.options;
    JobRequest request;
    if (describe_new_job(&request, err) < 0)
        return -err->code;
    struct lease_terms terms = { .patience_s = options->patience_s };
    if (!options->quiet) {
        terms.waiting = say_waiting;
        terms.waited = say_waited;
    }
    srun.lease = lease_acquire(srun.loop, srun.writer, &request, &terms, err);
    return srun.lease ? 0 : error_prefix(err, "Unable to allocate resources");
}

static int find_job(struct error *err)
{
    const char *mount = variable(JOB_MOUNT_VARIABLE);
    if (mount) {
        srun.lease = lease_inside(srun.loop, mount, err);
        if (!srun.lease)
            return -err->code;
        srun.enclosing_id = lease_job_id(srun.lease);
    } else if (enclosing_job() && job_parse_count(enclosing_job(), &srun.enclosing_id, err) < 0) {
        return error_prefix(err, "SLURM_JOB_ID");
    }
    uint32_t id = srun.options.job_id ?: srun.enclosing_id;
    if (!id)
        return acquire_job(err);

    const char *idle = srun_options_find_job_only(&srun.options);
    if (idle && !srun.options.quiet)
        command_hint("--%s has nothing to do, since job %u exists already", idle, id);
    if (mount && id == srun.enclosing_id)
        return 0;
    lease_free(srun.lease);
    srun.lease = lease_join(srun.loop, srun.writer, id, err);
    if (srun.lease)
        return 0;
    return error_prefix(err, "Unable to confirm allocation for job %u%s", id,
                        srun.options.job_id ? "" : ", which SLURM_JOB_ID names");
}

/* For tasks that will have no PATH to find their command by. */
static void resolve_command(char **command)
{
    autofree char *path = xstrdup(getenv("PATH") ?: "");
    for (char *rest = path, *folder; !strchr(*command, '/') && (folder = strsep(&rest, ":"));) {
        autofree char *file = xasprintf("%s/%s", folder, *command);
        if (*folder == '/' && access(file, X_OK) == 0) {
            free(*command);
            *command = take_pointer(&file);
        }
    }
}

static bool exports_path(const JobContext *context)
{
    for (size_t i = 0; i < context->n_environment; i++)
        if (strncmp(context->environment[i], "PATH=", strlen("PATH=")) == 0)
            return true;
    return false;
}

static int build_context(enum step_footing footing, JobContext **out, struct error *err)
{
    /* Without it the job's other variables pass, and they are as true of the step. */
    if (footing == IN_ENCLOSING_JOB)
        unsetenv("SLURM_JOB_ID");
    if (context_build(srun.options.job.export_list, command_words(), out, err) < 0)
        return -err->code;
    autowords struct words variables = { 0 };
    job_options_variables(&srun.options.job, &variables);
    context_set_variables(*out, &variables);
    if (!srun.multi_prog && !exports_path(*out))
        resolve_command(&(*out)->arguments[0]);
    return 0;
}

/* A program typed at a terminal is not one of the step's ranks, and would wait for those. */
static bool offers_mpi(const struct srun_options *options)
{
    return !options->external_launcher &&
           (options->pty ? options->with_mpi : !options->without_mpi);
}

static struct step_plan plan_from_options(const JobRequest *job, enum step_footing footing)
{
    const struct srun_options *options = &srun.options;
    const JobRequest *given = &options->job.request;
    struct step_plan plan = {
        .name = given->name ?: basename(command_words()->items[0]),
        .work_dir = srun.work_dir,
        .multi_prog = srun.multi_prog,
        .streams = options->streams,
        .has_terminal = options->pty,
        .offers_mpi = offers_mpi(options),
        .keeps_counts = options->keeps_counts || options->external_launcher,
        .kills_on_bad_exit = options->kill_on_bad_exit,
        .straggler_wait_s = options->straggler_wait_s,
        .time_limit_s = footing == IN_NEW_JOB ? 0 : given->time_limit_s,
        .patience_s = options->patience_s,
        .is_quiet = options->quiet,
        .is_verbose = options->verbose,
    };
    plan.streams.appends = given->has_append_output ? given->append_output : job->append_output;
    if (plan.has_terminal)
        plan.streams =
            (struct stream_options){ .input = "0", .output = "0", .is_unbuffered = true };
    return plan;
}

static int run_step(struct error *err)
{
    const JobInfo *job = lease_allocation(srun.lease)->job;
    enum step_footing footing = lease_is_own(srun.lease)               ? IN_NEW_JOB
                                : job->status->id == srun.enclosing_id ? IN_ENCLOSING_JOB
                                                                       : IN_OTHER_JOB;
    StepRequest request = STEP_REQUEST__INIT;
    cleanup_with(binding_options_clear) Binding binding = BINDING__INIT;
    automessage JobContext *context = NULL;
    if (srun_request_build(&srun.options, job, footing, &request, &binding, err) < 0 ||
        build_context(footing, &context, err) < 0) {
        lease_abandon(srun.lease);
        return -err->code;
    }
    struct step_plan plan = plan_from_options(job->submission->request, footing);
    plan.request = &request;
    plan.binding = &binding;
    plan.context = context;
    return step_run(srun.loop, srun.writer, srun.lease, &plan);
}

static int load_multi_prog(struct error *err)
{
    JobRequest *given = &srun.options.job.request;
    if (file_read(AT_FDCWD, command_words()->items[0], MAX_MULTI_PROG_BYTES, &srun.multi_prog, NULL,
                  err) < 0)
        return error_prefix(err, "--multi-prog");
    if (!given->tasks && !given->tasks_per_node && !variable("SLURM_NTASKS"))
        given->tasks = multi_prog_count(srun.multi_prog);
    return 0;
}

static int find_work_dir(struct error *err)
{
    const char *chosen = srun.options.job.request.work_dir;
    bool is_absolute = chosen && *chosen == '/';
    autofree char *current = is_absolute ? NULL : getcwd(NULL, 0);
    if (!is_absolute && !current)
        return error_from_errno(err, "cannot tell the current folder");
    srun.work_dir =
        current && chosen ? xasprintf("%s/%s", current, chosen) : xstrdup(current ?: chosen);
    return 0;
}

/* So that a fault in them is found before any wait in the queue. */
static int check_step_options(struct error *err)
{
    StepRequest request = STEP_REQUEST__INIT;
    cleanup_with(binding_options_clear) Binding binding = BINDING__INIT;
    return binding_options_parse(&srun.options.job, srun.options.cpu_bind, &binding, &request, err);
}

static int prepare(struct error *err)
{
    if (command_words()->count == 0 && srun.options.job.is_test)
        words_add(command_words(), "srun");
    if (command_words()->count == 0)
        return error_set(err, EINVAL, "no command was given; --help shows how to give one");
    if (find_work_dir(err) < 0 || (srun.options.multi_prog && load_multi_prog(err) < 0))
        return -err->code;
    if (srun.options.pty && !isatty(STDIN_FILENO)) {
        fputs("srun: warning: stdin is not a terminal, so --pty has none to pass on\n", stderr);
        srun.options.pty = false;
    }
    srun.loop = loop_new(err);
    srun.writer = srun.loop ? writer_new(srun.loop, err) : NULL;
    return srun.writer ? 0 : -err->code;
}

static int run(int argc, char **argv, struct error *err)
{
    bool in_a_job = variable(JOB_MOUNT_VARIABLE) || enclosing_job();
    if (srun_options_read(argc, argv, in_a_job, &srun.options, err) < 0 ||
        check_step_options(err) < 0) {
        command_complain("%s", err->message);
        return EXIT_BAD_OPTION;
    }
    if (srun.options.lists_mpi) {
        puts("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
        return 0;
    }
    if (prepare(err) < 0)
        return -err->code;
    if (srun.options.job.is_test)
        return test_job(err);
    int result = find_job(err) < 0 ? -err->code : run_step(err);
    if (result < 0)
        writer_flush(srun.writer, &(bool){ true });
    return result;
}

int main(int argc, char **argv)
{
    /* Output passes in large buffers, for which the kernel should not clear new pages each time. */
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
