#include "executor/keeper/environment.h"

#include <inttypes.h>
#include <string.h>

#include "common/job_state.h"
#include "common/memory.h"
#include "common/task_set.h"
#include "executor/spool_layout.h"

static void set_text(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static void set_number(const char *name, uint64_t value)
{
    autofree char *text = xasprintf("%" PRIu64, value);
    set_text(name, text);
}

/* Programs take the mere presence of some variables as a sign, so none is set to 0. */
static void set_if_given(const char *name, uint64_t value)
{
    if (value)
        set_number(name, value);
    else
        unsetenv(name);
}

/* One number for each node, as "2(x3),1". */
static void set_per_node(const char *name, const JobStatus *status, bool cpus)
{
    autofree char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t first = 0, next; first < status->n_shares; first = next) {
        Share *const *shares = status->shares;
        uint32_t value = cpus ? shares[first]->cpus : shares[first]->tasks;
        for (next = first + 1; next < status->n_shares; next++)
            if ((cpus ? shares[next]->cpus : shares[next]->tasks) != value)
                break;
        fprintf(stream, "%s%u", first ? "," : "", value);
        if (next - first > 1)
            fprintf(stream, "(x%zu)", next - first);
    }
    fclose(stream);
    set_text(name, text);
}

static void describe_allocation(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    const JobStatus *status = job->status;
    autofree char *nodes = job_node_list(status);
    set_text("SLURM_JOB_NODELIST", nodes);
    set_text("SLURM_NODELIST", nodes);
    set_number("SLURM_JOB_NUM_NODES", status->n_shares);
    set_number("SLURM_NNODES", status->n_shares);
    set_per_node("SLURM_JOB_CPUS_PER_NODE", status, true);
    set_per_node("SLURM_TASKS_PER_NODE", status, false);
    set_number("SLURM_CPUS_ON_NODE", status->shares[0]->cpus);

    uint64_t tasks = 0;
    for (size_t i = 0; (request->tasks || request->tasks_per_node) && i < status->n_shares; i++)
        tasks += status->shares[i]->tasks;
    set_if_given("SLURM_NTASKS", tasks);
    set_if_given("SLURM_NPROCS", tasks);
    set_if_given("SLURM_NTASKS_PER_NODE", request->tasks_per_node);
    set_if_given("SLURM_CPUS_PER_TASK", request->cpus_per_task);
    autofree char *per_task = xasprintf("cpu=%u", request->cpus_per_task);
    set_text("SLURM_TRES_PER_TASK", request->cpus_per_task ? per_task : NULL);
    set_if_given("SLURM_MEM_PER_CPU", job->memory_per_cpu_mib);
    set_if_given("SLURM_MEM_PER_NODE", job->memory_per_cpu_mib ? 0 : status->shares[0]->memory_mib);
}

static void describe_array(const JobInfo *job)
{
    cleanup_with(task_set_clear) struct task_set tasks = { 0 };
    struct error err;
    if (!job->status->has_array_task ||
        task_set_parse(job->submission->request->array_tasks, &tasks, &err) < 0)
        return;
    set_number("SLURM_ARRAY_JOB_ID", job->submission->id);
    set_number("SLURM_ARRAY_TASK_ID", job->status->array_task);
    set_number("SLURM_ARRAY_TASK_COUNT", task_set_size(&tasks));
    set_number("SLURM_ARRAY_TASK_MIN", tasks.runs[0].first);
    set_number("SLURM_ARRAY_TASK_MAX", tasks.runs[tasks.count - 1].last);
    set_number("SLURM_ARRAY_TASK_STEP",
               tasks.count == 1 && tasks.runs[0].step ? tasks.runs[0].step : 1);
}

static void describe_job(const Launch *launch)
{
    const Submission *submission = launch->job->submission;
    const JobStatus *status = launch->job->status;
    set_text("ENVIRONMENT", "BATCH");
    set_text("SLURM_CLUSTER_NAME", launch->cluster);
    set_number("SLURM_JOB_ID", status->id);
    set_number("SLURM_JOBID", status->id);
    set_text("SLURM_JOB_NAME", submission->request->name);
    set_text("SLURM_JOB_PARTITION", status->partition);
    set_text("SLURM_JOB_ACCOUNT", submission->request->account);
    set_text("SLURM_JOB_USER", submission->user);
    set_number("SLURM_JOB_UID", submission->uid);
    set_number("SLURM_JOB_GID", submission->gid);
    set_text("SLURM_SUBMIT_DIR", submission->request->submit_dir);
    set_text("SLURM_SUBMIT_HOST", submission->request->submit_host);
    set_if_given("SLURM_RESTART_COUNT", status->restarts);
    /* Slurm, too, says that a job without a limit ends in a year. */
    uint64_t start = (uint64_t)status->start_time / 1000;
    set_number("SLURM_JOB_START_TIME", start);
    set_number("SLURM_JOB_END_TIME", start + (status->time_limit_s ?: 365 * 24 * 3600));
    set_text("SLURM_NODEID", "0");
    set_text("SLURM_PROCID", "0");
    set_text("SLURM_LOCALID", "0");
    set_text("SLURM_GTIDS", "0");
}

void environment_enter(const Assignment *assignment)
{
    const JobContext *context = assignment->launch->context;
    environ = xcalloc(context->n_environment + 1, sizeof(char *));
    for (size_t i = 0; i < context->n_environment; i++)
        environ[i] = context->environment[i];

    setenv("HOME", context->identity->home, 0);
    setenv("USER", context->identity->name, 0);
    setenv("LOGNAME", context->identity->name, 0);
    setenv("SHELL", context->identity->shell, 0);
    set_text("PWD", assignment->launch->job->submission->request->work_dir);
    set_text("HOSTNAME", assignment->node);
    set_text("SLURMD_NODENAME", assignment->node);
    autofree char *scratch = xasprintf("%s/" FILES_SCRATCH, assignment->job_mount);
    set_text("TMPDIR", scratch);
    describe_job(assignment->launch);
    describe_allocation(assignment->launch->job);
    describe_array(assignment->launch->job);
}
