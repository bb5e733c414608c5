#include "cli/slurm/srun_options.h"

#include <string.h>

#include "cli/job_idle.h"
#include "cli/job_values.h"
#include "cli/lacking.h"
#include "cli/slurm/srun_rows.h"
#include "common/units.h"

#define AT(field) offsetof(struct srun_options, field)
#define NO_HOOKS "run it from the command itself"

static int parse_number(const char *value, void *field, struct error *err)
{
    uint64_t number = 0;
    if (parse_count(value, 0, UINT32_MAX, &number, err) < 0)
        return -err->code;
    *(uint32_t *)field = (uint32_t)number;
    return 0;
}

static int parse_switch(const char *value, void *field, struct error *err)
{
    uint64_t on = 1;
    if (value && parse_count(value, 0, 1, &on, err) < 0)
        return -err->code;
    *(bool *)field = on;
    return 0;
}

static int parse_mpi(const char *value, void *field, struct error *err)
{
    struct srun_options *options = field;
    options->lists_mpi = strcmp(value, "list") == 0;
    options->without_mpi = strcmp(value, "none") == 0;
    options->with_mpi = strcmp(value, "pmi2") == 0 || strcmp(value, "pmix") == 0 ||
                        strncmp(value, "pmix_v", strlen("pmix_v")) == 0;
    if (options->with_mpi || options->lists_mpi || options->without_mpi)
        return 0;
    return error_set(err, ENOTSUP, "\"%s\" is not supported; give none, pmi2, pmix or list", value);
}

/* clang-format off */
static const struct option_row own_rows[] = {
    { .name = "jobid", .value = "ID",
      .parse = job_parse_count, .offset = AT(job_id),
      .help = "run in this job of yours" },
    { .name = "relative", .letter = 'r', .value = "INDEX",
      .parse = parse_number, .offset = AT(first_node),
      .help = "start at this one of the job's nodes, from 0" },
    { .name = "exact", .variable = "SLURM_EXACT",
      .parse = option_flag, .offset = AT(exact),
      .help = "take only what the tasks need, beside other steps" },
    { .name = "overlap", .variable = "SLURM_OVERLAP",
      .parse = option_flag, .offset = AT(overlap),
      .help = "share CPUs with the job's other steps" },
    { .name = "overcommit", .letter = 'O', .variable = "SLURM_OVERCOMMIT",
      .parse = option_flag, .offset = AT(overcommit),
      .help = "allow more tasks than CPUs" },
    { .name = "external-launcher", .variable = "SLURM_EXTERNAL_LAUNCHER",
      .parse = option_flag, .offset = AT(external_launcher),
      .help = "start an MPI's own daemons, using nothing up" },
    { .name = "cpu-bind", .alias = "cpu_bind", .value = "RULE", .variable = "SLURM_CPU_BIND",
      .parse = option_text, .offset = AT(cpu_bind),
      .help = "bind to cores, threads, sockets, ldoms or none" },
    { .name = "mpi", .value = "TYPE", .variable = "SLURM_MPI_TYPE",
      .parse = parse_mpi,
      .help = "none, or as by default both pmi2 and pmix" },
    { .name = "multi-prog",
      .parse = option_flag, .offset = AT(multi_prog),
      .help = "COMMAND is a file with a command for each task" },
    { .name = "pty",
      .parse = option_flag, .offset = AT(pty),
      .help = "give task 0 this terminal" },
    { .name = "input", .letter = 'i', .value = "FROM", .variable = "SRUN_INPUT",
      .parse = option_text, .offset = AT(streams.input),
      .help = "stdin: all, none, a task's number or a file" },
    { .name = "output", .letter = 'o', .value = "TO", .variable = "SRUN_OUTPUT",
      .parse = option_text, .offset = AT(streams.output),
      .help = "stdout: likewise, such as out-%J-%t" },
    { .name = "error", .letter = 'e', .value = "TO", .variable = "SRUN_ERROR",
      .parse = option_text, .offset = AT(streams.error),
      .help = "stderr, if not as stdout" },
    { .name = "open-mode", .value = "MODE", .variable = "SLURM_OPEN_MODE",
      .parse = job_parse_open_mode, .offset = AT(job),
      .help = "append to those files, or truncate them" },
    { .name = "label", .letter = 'l', .variable = "SLURM_LABELIO",
      .parse = option_flag, .offset = AT(streams.labels),
      .help = "put the task's number before each line" },
    { .name = "unbuffered", .letter = 'u', .variable = "SLURM_UNBUFFEREDIO",
      .parse = option_flag, .offset = AT(streams.is_unbuffered),
      .help = "pass output on without waiting for whole lines" },
    { .name = "export", .value = "LIST", .variable = "SRUN_EXPORT_ENV",
      .parse = option_text, .offset = AT(job.export_list),
      .help = "variables to pass: ALL, NONE, NAME, NAME=VALUE" },
    { .name = "kill-on-bad-exit", .letter = 'K', .value = "0|1", .value_is_optional = true,
      .variable = "SLURM_KILL_BAD_EXIT", .parse = parse_switch, .offset = AT(kill_on_bad_exit),
      .help = "end the step when a task fails" },
    { .name = "wait", .letter = 'W', .value = "SECONDS", .variable = "SLURM_WAIT",
      .parse = parse_number, .offset = AT(straggler_wait_s),
      .help = "end the step this long after its first task" },
    { .name = "immediate", .letter = 'I', .value = "SECONDS", .value_is_optional = true,
      .variable = "SLURM_IMMEDIATE", .parse = interactive_parse_immediate, .offset = AT(patience_s),
      .help = "give up if it cannot start within a second" },
    { .name = "quiet", .letter = 'Q',
      .parse = option_flag, .offset = AT(quiet),
      .help = "print only errors" },
    { .name = "verbose", .letter = 'v',
      .parse = option_flag, .offset = AT(verbose),
      .help = "say where the tasks run" },
    { .name = "preserve-env", .letter = 'E',
      .parse = option_flag, .offset = AT(keeps_counts),
      .help = "leave the job's counts in SLURM_NTASKS and its like" },
    { .name = "disable-status", .alias = "quit-on-interrupt", .letter = 'X',
      .variable = "SLURM_DISABLE_STATUS", .parse = idle_parse_anything,
      .help = NO_EFFECT "Ctrl-C always reaches the tasks" },
    { .name = "bcast", .lacking = "put the program on a file system that the nodes share" },
    { .name = "bcast-exclude", .lacking = NO_SUCH_FEATURE },
    { .name = "compress", .lacking = NO_SUCH_FEATURE },
    { .name = "epilog", .lacking = NO_HOOKS },
    { .name = "het-group", .alias = "pack-group", .lacking = NO_HETEROGENEOUS },
    { .name = "msg-timeout", .lacking = NO_SUCH_FEATURE },
    { .name = "no-allocate", .letter = 'Z', .lacking = NO_SUCH_FEATURE },
    { .name = "prolog", .lacking = NO_HOOKS },
    { .name = "send-libs", .lacking = NO_SUCH_FEATURE },
    { .name = "slurmd-debug", .lacking = NO_SUCH_FEATURE },
    { .name = "task-epilog", .lacking = NO_HOOKS },
    { .name = "task-prolog", .lacking = NO_HOOKS },
    { .name = "threads", .letter = 'T', .lacking = NO_SUCH_FEATURE },
    { .name = "x11", .lacking = NO_SUCH_FEATURE },
    { 0 },
};
/* clang-format on */

/* The job options whose variables a step takes over from its job. */
static const char inherited[] = " chdir distribution exclusive gpu-bind gpus-per-task gres hint"
                                " mem-bind ntasks-per-gpu ntasks-per-socket threads-per-core ";
static const char job_only[] =
    " account begin clusters comment constraint cores-per-socket deadline dependency"
    " extra-node-info hold kill-on-invalid-dep licenses mail-type mail-user mincpus nice partition"
    " priority qos reservation signal sockets-per-node time-min tmp use-min-nodes wckey ";
static const char gpu_counts[] = " gpus gpus-per-node gpus-per-task gres ntasks-per-gpu ";

/* Those that sbatch has no variable for. A step in a job reads the counts in cli/step/counts.c. */
static const struct {
    const char *option;
    const char *variable;
} more_variables[] = {
    { "chdir", "SLURM_WORKING_DIR" },
    { "dependency", "SLURM_DEPENDENCY" },
    { "nodes", "SLURM_NNODES" },
    { "ntasks", "SLURM_NTASKS" },
    { "ntasks-per-node", "SLURM_NTASKS_PER_NODE" },
    { "cpus-per-task", "SRUN_CPUS_PER_TASK" },
    { "ntasks-per-core", "SLURM_NTASKS_PER_CORE" },
    { "ntasks-per-gpu", "SLURM_NTASKS_PER_GPU" },
    { "ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET" },
};

static bool is_among(const char *names, const struct option_row *row)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", row->name);
    return strstr(names, word) != NULL;
}

static const struct option_row *find_among(const char *names, const struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (is_among(names, arguments->uses[i].row))
            return arguments->uses[i].row;
    return NULL;
}

const char *srun_options_find_job_only(const struct srun_options *options)
{
    const struct option_row *row = find_among(job_only, &options->invocation.line);
    return row ? row->name : NULL;
}

static const struct option_row *job_rows(bool in_a_job)
{
    struct option_row *rows = interactive_job_rows(own_rows, "SLURM_");
    for (struct option_row *row = rows; row->name; row++) {
        for (size_t i = 0; i < ARRAY_LENGTH(more_variables); i++)
            if (strcmp(row->name, more_variables[i].option) == 0)
                row->variable = more_variables[i].variable;
        if (in_a_job && row->variable && !is_among(inherited, row))
            row->variable = NULL;
    }
    return rows;
}

/* Applies the options anew, without the variables of these. */
static int disinherit(struct srun_options *options, const char *names, struct error *err)
{
    struct arguments *environment = &options->invocation.environment;
    size_t kept = 0;
    for (size_t i = 0; i < environment->count; i++) {
        struct option_use use = environment->uses[i];
        if (!is_among(names, use.row)) {
            environment->uses[kept++] = use;
        } else {
            free(use.value);
            free(use.origin);
        }
    }
    environment->count = kept;
    job_options_clear(&options->job);
    return command_apply(&options->invocation, err);
}

static int check_combinations(const struct srun_options *options, struct error *err)
{
    const struct option_row *stream =
        find_among(" input output error label ", &options->invocation.line);
    if (options->pty && stream)
        return error_set(err, EINVAL, "--pty and --%s exclude each other; keep one", stream->name);
    if (options->first_node && options->job.request.required_nodes)
        return error_set(err, EINVAL, "--relative and --nodelist exclude each other; keep one");
    if (options->job_id && options->job.is_test)
        return error_set(err, EINVAL, "--jobid and --test-only exclude each other; keep one");
    return job_options_check_kind(&options->job, &options->invocation.line.operands, err);
}

int srun_options_read(int argc, char **argv, bool in_a_job, struct srun_options *out,
                      struct error *err)
{
    const struct option_group groups[] = {
        { own_rows, out },
        { job_rows(in_a_job), &out->job },
        { 0 },
    };
    const struct command command = {
        .usage = "[OPTION...] COMMAND [ARGUMENT...]\n"
                 "Runs the tasks of a step: in the job that it is called from, or in a new one.",
        .groups = groups,
        .order = OPERANDS_END_OPTIONS,
        .takes_operands = true,
    };
    job_options_init(&out->job);
    if (command_start(&command, argc, argv, &out->invocation, err) < 0)
        return -err->code;
    if (out->external_launcher && disinherit(out, inherited, err) < 0)
        return -err->code;
    if (in_a_job && find_among(gpu_counts, &out->invocation.line) &&
        disinherit(out, gpu_counts, err) < 0)
        return -err->code;
    return check_combinations(out, err);
}
