#include "cli/job_options.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "cli/binding_options.h"
#include "cli/command.h"
#include "cli/context.h"
#include "cli/job_idle.h"
#include "cli/job_nodes.h"
#include "cli/job_values.h"
#include "cli/lacking.h"
#include "common/message.h"

#define IN_REQUEST(field) offsetof(struct job_options, request.field)
#define IN_OPTIONS(field) offsetof(struct job_options, field)

/* clang-format off */
const struct option_row job_option_rows[] = {
    { .name = "job-name", .letter = 'J', .value = "NAME", .variable = "SBATCH_JOB_NAME",
      .parse = option_text, .offset = IN_REQUEST(name),
      .help = "name the job" },
    { .name = "partition", .letter = 'p', .value = "LIST", .variable = "SBATCH_PARTITION",
      .parse = job_parse_partitions,
      .help = "run in one of these partitions" },
    { .name = "account", .letter = 'A', .value = "NAME", .variable = "SBATCH_ACCOUNT",
      .parse = option_text, .offset = IN_REQUEST(account),
      .help = "charge the job to this account" },
    { .name = "qos", .letter = 'q', .value = "NAME", .variable = "SBATCH_QOS",
      .parse = option_text, .offset = IN_REQUEST(qos),
      .help = "run with this quality of service" },
    { .name = "nice", .value = "N", .value_is_optional = true,
      .parse = job_parse_nice,
      .help = "lower the job's priority by this much (100)" },
    { .name = "priority", .value = "N|TOP",
      .parse = job_parse_priority,
      .help = "fix the job's priority; for admins" },
    { .name = "clusters", .alias = "cluster", .letter = 'M', .value = "NAME",
      .variable = "SBATCH_CLUSTERS", .parse = option_text, .offset = IN_OPTIONS(clusters),
      .help = "submit only if this is the cluster's name, or all" },
    { .name = "wckey", .value = "KEY", .variable = "SBATCH_WCKEY",
      .parse = option_text, .offset = IN_REQUEST(wckey),
      .help = "label the job in the accounts" },
    { .name = "comment", .value = "TEXT",
      .parse = option_text, .offset = IN_REQUEST(comment),
      .help = "keep a comment with the job" },
    { .name = "time", .letter = 't', .value = "DURATION", .variable = "SBATCH_TIMELIMIT",
      .parse = job_parse_time,
      .help = "stop the job after this long, such as 2:30:00" },
    { .name = "time-min", .value = "DURATION",
      .parse = job_parse_time_min,
      .help = "accept a limit as short as this, to start sooner" },
    { .name = "begin", .letter = 'b', .value = "TIME",
      .parse = job_parse_begin,
      .help = "start no sooner, such as 16:00 or now+1hour" },
    { .name = "deadline", .value = "TIME",
      .parse = job_parse_deadline,
      .help = "give the job up if it cannot end by then" },
    { .name = "dependency", .letter = 'd', .value = "LIST",
      .parse = job_parse_dependencies, .offset = IN_OPTIONS(dependencies),
      .help = "wait for other jobs, such as afterok:7:8" },
    { .name = "kill-on-invalid-dep", .value = "yes|no",
      .parse = job_parse_kill_on_invalid_dep,
      .help = "cancel the job if that wait can never end" },
    { .name = "nodes", .letter = 'N', .value = "MIN[-MAX]",
      .parse = job_parse_nodes,
      .help = "use this many nodes" },
    { .name = "use-min-nodes", .variable = "SBATCH_USE_MIN_NODES",
      .parse = option_flag, .offset = IN_OPTIONS(uses_min_nodes),
      .help = "of a range of nodes, use as few as will do" },
    { .name = "ntasks", .letter = 'n', .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(tasks),
      .help = "have room for this many tasks" },
    { .name = "ntasks-per-node", .alias = "tasks-per-node", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(tasks_per_node),
      .help = "have room for this many tasks on each node" },
    { .name = "cpus-per-task", .letter = 'c', .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(cpus_per_task),
      .help = "CPUs for each task" },
    { .name = "mincpus", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(min_cpus_per_node),
      .help = "at least this many CPUs on each node" },
    { .name = "mem", .value = "SIZE", .variable = "SBATCH_MEM_PER_NODE",
      .rival = "mem-per-cpu,mem-per-gpu", .parse = job_parse_memory,
      .help = "memory on each node, such as 16G; 0 for all" },
    { .name = "mem-per-cpu", .value = "SIZE", .variable = "SBATCH_MEM_PER_CPU",
      .rival = "mem,mem-per-gpu", .parse = job_parse_memory_per_cpu,
      .help = "memory for each CPU" },
    { .name = "gres", .value = "NAME[:TYPE][:N]", .variable = "SBATCH_GRES",
      .parse = job_parse_gres, .offset = IN_OPTIONS(gres),
      .help = "resources on each node, such as gpu:a100:2" },
    { .name = "gpus", .letter = 'G', .value = "[TYPE:]N", .variable = "SBATCH_GPUS",
      .parse = job_parse_gpus, .offset = IN_OPTIONS(gres),
      .help = "GPUs in all" },
    { .name = "gpus-per-node", .value = "[TYPE:]N", .variable = "SBATCH_GPUS_PER_NODE",
      .parse = job_parse_gpus_per_node, .offset = IN_OPTIONS(gres),
      .help = "GPUs on each node" },
    { .name = "gpus-per-task", .value = "[TYPE:]N", .variable = "SBATCH_GPUS_PER_TASK",
      .parse = job_parse_gpus_per_task, .offset = IN_OPTIONS(gres),
      .help = "GPUs for each task, which sees only those" },
    { .name = "cpus-per-gpu", .value = "COUNT", .variable = "SBATCH_CPUS_PER_GPU",
      .parse = job_parse_count, .offset = IN_REQUEST(cpus_per_gpu),
      .help = "CPUs for each GPU" },
    { .name = "mem-per-gpu", .value = "SIZE", .variable = "SBATCH_MEM_PER_GPU",
      .rival = "mem,mem-per-cpu", .parse = job_parse_memory_per_gpu,
      .help = "memory for each GPU" },
    { .name = "ntasks-per-gpu", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(tasks_per_gpu),
      .help = "have this many tasks share each GPU" },
    { .name = "ntasks-per-socket", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_OPTIONS(tasks_per_socket),
      .help = "bind this many tasks to a socket, then use the next" },
    { .name = "ntasks-per-core", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_OPTIONS(tasks_per_core),
      .help = "1 gives each task of one CPU a whole core" },
    { .name = "distribution", .letter = 'm', .value = "NODES[:SOCKETS]",
      .variable = "SBATCH_DISTRIBUTION",
      .parse = binding_check_distribution, .offset = IN_OPTIONS(distribution),
      .help = "deal out tasks by block, cyclic or plane=SIZE" },
    { .name = "hint", .value = "HINT", .variable = "SBATCH_HINT",
      .parse = job_parse_hint,
      .help = "nomultithread makes each CPU a whole core" },
    { .name = "threads-per-core", .value = "COUNT", .variable = "SBATCH_THREADS_PER_CORE",
      .parse = job_parse_threads_per_core,
      .help = "use nodes with so many; 1 is --hint=nomultithread" },
    { .name = "mem-bind", .alias = "mem_bind", .value = "RULE", .variable = "SBATCH_MEM_BIND",
      .parse = binding_check_mem_bind, .offset = IN_OPTIONS(mem_bind),
      .help = "keep tasks' memory local, or on map_mem:LIST" },
    { .name = "gpu-bind", .value = "RULE", .variable = "SBATCH_GPU_BIND",
      .parse = binding_check_gpu_bind, .offset = IN_OPTIONS(gpu_bind),
      .help = "show a task only some GPUs, such as the closest" },
    { .name = "exclusive", .value = "", .value_is_optional = true, .variable = "SBATCH_EXCLUSIVE",
      .rival = "oversubscribe", .parse = job_parse_exclusive,
      .help = "share no node with another job" },
    { .name = "constraint", .letter = 'C', .value = "FEATURES", .variable = "SBATCH_CONSTRAINT",
      .parse = option_text, .offset = IN_REQUEST(constraint),
      .help = "use only nodes with these features" },
    { .name = "nodelist", .letter = 'w', .value = "NODES",
      .parse = job_parse_node_list,
      .help = "use these nodes, such as n[1-2]" },
    { .name = "nodefile", .letter = 'F', .value = "FILE",
      .parse = job_parse_node_file,
      .help = "use the nodes that this file names" },
    { .name = "exclude", .letter = 'x', .value = "NODES",
      .parse = job_parse_excluded_nodes,
      .help = "keep off these nodes" },
    { .name = "sockets-per-node", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(min_sockets),
      .help = "use only nodes with at least this many sockets" },
    { .name = "cores-per-socket", .value = "COUNT",
      .parse = job_parse_count, .offset = IN_REQUEST(min_cores_per_socket),
      .help = "likewise with cores on each socket" },
    { .name = "extra-node-info", .letter = 'B', .value = "S[:C[:T]]",
      .parse = job_parse_node_info,
      .help = "those two and --threads-per-core at once" },
    { .name = "tmp", .value = "SIZE",
      .parse = job_parse_tmp_disk,
      .help = "use only nodes with this much TmpDisk" },
    { .name = "reservation", .value = "NAME", .variable = "SBATCH_RESERVATION",
      .parse = option_text, .offset = IN_REQUEST(reservation),
      .help = "refused at submission: there are no reservations" },
    { .name = "licenses", .letter = 'L', .value = "LIST",
      .parse = option_text, .offset = IN_REQUEST(licenses),
      .help = "refused at submission: there are no licenses" },
    { .name = "container", .alias = "container-image", .value = "IMAGE",
      .variable = "SBATCH_CONTAINER", .parse = option_text, .offset = IN_OPTIONS(container),
      .help = "refused at submission: start it from the script" },
    { .name = "container-id", .alias = "container-mounts", .value = "TEXT",
      .variable = "SBATCH_CONTAINER_ID", .parse = option_text, .offset = IN_OPTIONS(container),
      .help = "likewise" },
    { .name = "array", .letter = 'a', .value = "INDEXES[%LIMIT]", .variable = "SBATCH_ARRAY_INX",
      .parse = job_parse_array,
      .help = "run once for each index, LIMIT at a time" },
    { .name = "chdir", .alias = "workdir", .letter = 'D', .value = "FOLDER",
      .parse = option_text, .offset = IN_REQUEST(work_dir),
      .help = "start in this folder" },
    { .name = "input", .letter = 'i', .value = "PATTERN", .variable = "SBATCH_INPUT",
      .parse = job_parse_file, .offset = IN_REQUEST(stdin_pattern),
      .help = "read stdin from this file" },
    { .name = "output", .letter = 'o', .value = "PATTERN", .variable = "SBATCH_OUTPUT",
      .parse = job_parse_file, .offset = IN_REQUEST(stdout_pattern),
      .help = "write stdout here, such as %x-%j.out" },
    { .name = "error", .letter = 'e', .value = "PATTERN", .variable = "SBATCH_ERROR",
      .parse = job_parse_file, .offset = IN_REQUEST(stderr_pattern),
      .help = "write stderr here, and not with stdout" },
    { .name = "open-mode", .value = "MODE", .variable = "SBATCH_OPEN_MODE",
      .parse = job_parse_open_mode,
      .help = "append to those files, or truncate them" },
    { .name = "export", .value = "LIST", .variable = "SBATCH_EXPORT",
      .parse = option_text, .offset = IN_OPTIONS(export_list),
      .help = "variables to pass: ALL, NONE, NAME, NAME=VALUE" },
    { .name = "get-user-env", .value = "", .value_is_optional = true,
      .variable = "SBATCH_GET_USER_ENV", .parse = job_parse_get_user_env,
      .help = "add the variables of a login shell" },
    { .name = "hold", .letter = 'H',
      .parse = job_parse_hold,
      .help = "wait for scontrol release" },
    { .name = "requeue", .variable = "SBATCH_REQUEUE",
      .parse = job_parse_requeue,
      .help = "may start again from the top (the default)" },
    { .name = "no-requeue", .variable = "SBATCH_NO_REQUEUE",
      .parse = job_parse_no_requeue,
      .help = "never start again from the top" },
    { .name = "checkpoint", .value = "on|off|force", .variable = "SBATCH_CHECKPOINT",
      .parse = job_parse_checkpoint,
      .help = "checkpoint the job if it is displaced (on)" },
    { .name = "resume-at-limit", .variable = "SBATCH_RESUME_AT_LIMIT",
      .parse = job_parse_resume_at_limit,
      .help = "at the time limit, checkpoint it and queue it again" },
    { .name = "signal", .value = "[B:]SIG[@SEC]", .variable = "SBATCH_SIGNAL",
      .parse = job_parse_signal,
      .help = "warn of the time limit; B: signals the script" },
    { .name = "mail-type", .value = "EVENTS",
      .parse = job_parse_mail_type,
      .help = "send mail on these events, such as END,FAIL" },
    { .name = "mail-user", .value = "ADDRESS",
      .parse = option_text, .offset = IN_REQUEST(mail_address),
      .help = "send that mail here" },
    { .name = "test-only",
      .parse = option_flag, .offset = IN_OPTIONS(is_test),
      .help = "say when the job would start, and submit nothing" },
    { .name = "oversubscribe", .alias = "share", .letter = 's',
      .rival = "exclusive", .parse = idle_parse_anything,
      .help = NO_EFFECT "jobs share nodes anyway, and CPUs never" },
    { .name = "switches", .value = "N[@TIME]", .variable = "SBATCH_REQ_SWITCH",
      .parse = idle_parse_switches,
      .help = NO_EFFECT "all nodes count as on one switch" },
    { .name = "gres-flags", .value = "FLAGS", .variable = "SBATCH_GRES_FLAGS",
      .parse = idle_parse_gres_flags,
      .help = NO_EFFECT "a job gets the free CPUs nearest its GPUs" },
    { .name = "wait-all-nodes", .value = "0|1", .variable = "SBATCH_WAIT_ALL_NODES",
      .parse = idle_parse_zero_or_one,
      .help = NO_EFFECT "a job gets only nodes that are up" },
    { .name = "acctg-freq", .value = "INTERVALS", .variable = "SBATCH_ACCTG_FREQ",
      .parse = idle_parse_anything,
      .help = NO_EFFECT "usage is counted, not sampled" },
    { 0 },
};
/* clang-format on */

void job_options_init(struct job_options *job)
{
    *job = (struct job_options){ .request = JOB_REQUEST__INIT, .warning = WARNING_SIGNAL__INIT };
}

void job_options_clear(struct job_options *job)
{
    dependency_list_clear(&job->dependencies);
    words_clear(&job->partitions);
    words_clear(&job->gres.texts);
    words_clear(&job->texts);
    job_options_init(job);
}

static char *keep(struct job_options *job, char *text)
{
    words_take(&job->texts, text);
    return text;
}

static char *absolute_path(const char *folder, const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    if (!*path || strcmp(path, ".") == 0)
        return xstrdup(folder);
    if (*path == '/')
        return xstrdup(path);
    return xasprintf("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

/* A job with a count of tasks takes no more nodes than those need anyway. */
static void settle_counts(JobRequest *request, bool uses_min_nodes)
{
    job_nodes_imply_tasks(request);
    if (uses_min_nodes && !request->tasks)
        request->max_nodes = request->min_nodes;
    if (request->tasks && request->min_nodes > request->tasks) {
        command_hint("--ntasks=%u cannot fill %u nodes, so the job gets %u", request->tasks,
                     request->min_nodes, request->tasks);
        request->min_nodes = request->max_nodes = request->tasks;
    }
    request->has_min_nodes = request->has_max_nodes = request->min_nodes > 0;
    request->has_tasks = request->tasks > 0;
    request->has_tasks_per_node = request->tasks_per_node > 0;
    request->has_cpus_per_task = request->cpus_per_task > 0;
    request->has_cpus_per_gpu = request->cpus_per_gpu > 0;
    request->has_tasks_per_gpu = request->tasks_per_gpu > 0;
    request->has_array_throttle = request->array_throttle > 0;
    request->has_min_cpus_per_node = request->min_cpus_per_node > 0;
    request->has_min_sockets = request->min_sockets > 0;
    request->has_min_cores_per_socket = request->min_cores_per_socket > 0;
    request->has_min_threads_per_core = request->min_threads_per_core > 0;
    request->has_min_tmp_disk_mib = request->min_tmp_disk_mib > 0;
}

void job_options_settle_cores(struct job_options *job, uint32_t cpus_per_task)
{
    if (job->tasks_per_core == 1 && cpus_per_task <= 1 && !job->request.cpus_per_gpu)
        MESSAGE_SET(&job->request, one_thread_per_core, true);
}

int job_options_check_kind(const struct job_options *job, const struct words *operands,
                           struct error *err)
{
    if (job->container)
        return error_set(err, ENOTSUP, "--container is not supported: " NO_CONTAINERS);
    if (operands->count > 0 && strcmp(operands->items[0], ":") == 0)
        return error_set(err, ENOTSUP, "\":\" is not supported: " NO_HETEROGENEOUS);
    return 0;
}

int job_options_finish(struct job_options *job, const char *default_name, const char *script_path,
                       struct error *err)
{
    JobRequest *request = &job->request;
    char host[HOST_NAME_MAX + 1] = "";
    if (gethostname(host, sizeof host) < 0)
        return error_from_errno(err, "cannot tell this host's name");
    char *folder = getcwd(NULL, 0);
    if (!folder)
        return error_from_errno(err, "cannot tell the current folder");

    request->submit_host = keep(job, xstrdup(host));
    request->submit_dir = keep(job, folder);
    request->work_dir = keep(job, absolute_path(folder, request->work_dir ?: "."));
    request->command = script_path ? keep(job, absolute_path(folder, script_path)) : NULL;
    request->name = request->name ?: (char *)default_name;
    request->partitions = job->partitions.items;
    request->n_partitions = job->partitions.count;
    request->dependencies = job->dependencies.items;
    request->n_dependencies = job->dependencies.count;
    request->has_needs_one_dependency = request->needs_one_dependency = job->dependencies.needs_one;
    request->has_mail_events = request->mail_events != 0;
    if (export_implies_login(job->export_list))
        MESSAGE_SET(request, login_environment, true);
    job->clusters = job->clusters ?: getenv("SLURM_CLUSTERS");
    if (request->resumes_at_limit && !request->checkpoint)
        return error_set(err, EINVAL,
                         "--resume-at-limit needs a checkpoint, which --checkpoint=off forbids; "
                         "give only one of them");
    if (job_gres_settle(&job->gres, request, err) < 0)
        return -err->code;
    settle_counts(request, job->uses_min_nodes);
    job_options_settle_cores(job, request->cpus_per_task);
    return 0;
}

JobRequest job_request_interactive(const JobRequest *request)
{
    JobRequest interactive = *request;
    MESSAGE_SET(&interactive, interactive, true);
    MESSAGE_SET(&interactive, requeue, false);
    interactive.has_login_environment = false;
    return interactive;
}

void job_options_variables(const struct job_options *job, struct words *variables)
{
    const struct {
        const char *name;
        const char *text;
        uint64_t count;
    } given[] = {
        { "SLURM_DISTRIBUTION", .text = job->distribution },
        { "SLURM_OPEN_MODE", .text = job->request.append_output ? "a" : NULL },
        { "SLURM_HINT", .text = job->hint },
        { "SLURM_MEM_BIND", .text = job->mem_bind },
        { "SLURM_GPU_BIND", .text = job->gpu_bind },
        { "SLURM_GPUS", .text = job->gres.gpus.text },
        { "SLURM_GPUS_PER_NODE", .text = job->gres.gpus_per_node.text },
        { "SLURM_GPUS_PER_TASK", .text = job->gres.gpus_per_task.text },
        { "SLURM_NTASKS_PER_SOCKET", .count = job->tasks_per_socket },
        { "SLURM_NTASKS_PER_CORE", .count = job->tasks_per_core },
        { "SLURM_THREADS_PER_CORE", .count = job->request.min_threads_per_core },
        { "SLURM_NTASKS_PER_GPU", .count = job->request.tasks_per_gpu },
        { "SLURM_CPUS_PER_GPU", .count = job->request.cpus_per_gpu },
        { "SLURM_MEM_PER_GPU", .count = job->request.memory_per_gpu_mib },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(given); i++) {
        if (given[i].text)
            words_take(variables, xasprintf("%s=%s", given[i].name, given[i].text));
        else if (given[i].count)
            words_take(variables, xasprintf("%s=%" PRIu64, given[i].name, given[i].count));
    }
}
