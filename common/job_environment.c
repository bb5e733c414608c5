#include "common/job_environment.h"

#include <inttypes.h>
#include <string.h>

#include "common/dependency_text.h"
#include "common/job_mount.h"
#include "common/job_state.h"
#include "common/memory.h"
#include "common/task_set.h"

void environment_set(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

void environment_set_number(const char *name, uint64_t value)
{
    autofree char *text = xasprintf("%" PRIu64, value);
    environment_set(name, text);
}

/* Programs take the mere presence of some variables as a sign, so none is set to 0. */
static void set_if_given(const char *name, uint64_t value)
{
    if (value)
        environment_set_number(name, value);
    else
        unsetenv(name);
}

void environment_set_per_node(const char *name, const uint32_t *values, size_t count)
{
    autofree char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t first = 0, next; first < count; first = next) {
        for (next = first + 1; next < count && values[next] == values[first];)
            next++;
        fprintf(stream, "%s%u", first ? "," : "", values[first]);
        if (next - first > 1)
            fprintf(stream, "(x%zu)", next - first);
    }
    fclose(stream);
    environment_set(name, text);
}

static bool counts_tasks(const JobRequest *request)
{
    return request->tasks || request->tasks_per_node || request->tasks_per_gpu;
}

/* Where the job gave no count, mpirun is to fill the CPUs that it got, as under --exclusive. */
static uint32_t task_slots(const JobRequest *request, const Share *share)
{
    if (counts_tasks(request) || request->one_thread_per_core)
        return share->tasks;
    return share->cpus / (request->cpus_per_task ?: 1) ?: 1;
}

static void describe_allocation(const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    const JobStatus *status = job->status;
    autofree char *nodes = job_node_list(status);
    environment_set("SLURM_JOB_NODELIST", nodes);
    environment_set("SLURM_NODELIST", nodes);
    environment_set_number("SLURM_JOB_NUM_NODES", status->n_shares);
    environment_set_number("SLURM_NNODES", status->n_shares);

    autofree uint32_t *cpus_on = xcalloc(status->n_shares, sizeof *cpus_on);
    autofree uint32_t *tasks_on = xcalloc(status->n_shares, sizeof *tasks_on);
    uint64_t tasks = 0;
    for (size_t i = 0; i < status->n_shares; i++) {
        cpus_on[i] = status->shares[i]->cpus;
        tasks_on[i] = task_slots(request, status->shares[i]);
        tasks += counts_tasks(request) ? tasks_on[i] : 0;
    }
    environment_set_per_node("SLURM_JOB_CPUS_PER_NODE", cpus_on, status->n_shares);
    environment_set_per_node("SLURM_TASKS_PER_NODE", tasks_on, status->n_shares);
    set_if_given("SLURM_NTASKS", tasks);
    set_if_given("SLURM_NPROCS", tasks);
    set_if_given("SLURM_NTASKS_PER_NODE", request->tasks_per_node);
    set_if_given("SLURM_CPUS_PER_TASK", request->cpus_per_task);
    autofree char *per_task = xasprintf("cpu=%u", request->cpus_per_task);
    environment_set("SLURM_TRES_PER_TASK", request->cpus_per_task ? per_task : NULL);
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
    environment_set_number("SLURM_ARRAY_JOB_ID", job->submission->id);
    environment_set_number("SLURM_ARRAY_TASK_ID", job->status->array_task);
    environment_set_number("SLURM_ARRAY_TASK_COUNT", task_set_size(&tasks));
    environment_set_number("SLURM_ARRAY_TASK_MIN", tasks.runs[0].first);
    environment_set_number("SLURM_ARRAY_TASK_MAX", tasks.runs[tasks.count - 1].last);
    environment_set_number("SLURM_ARRAY_TASK_STEP",
                           tasks.count == 1 && tasks.runs[0].step ? tasks.runs[0].step : 1);
}

static void describe_submission(const Allocation *allocation)
{
    const Submission *submission = allocation->job->submission;
    const JobStatus *status = allocation->job->status;
    environment_set("SLURM_CLUSTER_NAME", allocation->cluster);
    environment_set_number("SLURM_JOB_ID", status->id);
    environment_set_number("SLURM_JOBID", status->id);
    environment_set("SLURM_JOB_NAME", submission->request->name);
    environment_set("SLURM_JOB_PARTITION", status->partition);
    environment_set("SLURM_JOB_ACCOUNT", job_shown_account(submission));
    environment_set("SLURM_JOB_QOS", job_shown_qos(submission));
    autofree char *dependencies = dependency_list_text(submission->request);
    environment_set("SLURM_JOB_DEPENDENCY", dependencies);
    environment_set("SLURM_JOB_USER", submission->user);
    environment_set_number("SLURM_JOB_UID", submission->uid);
    environment_set_number("SLURM_JOB_GID", submission->gid);
    environment_set("SLURM_SUBMIT_DIR", submission->request->submit_dir);
    environment_set("SLURM_SUBMIT_HOST", submission->request->submit_host);
    set_if_given("SLURM_RESTART_COUNT", status->restarts);
    /* Slurm, too, says that a job without a limit ends in a year. */
    uint64_t start = (uint64_t)status->start_time / 1000;
    environment_set_number("SLURM_JOB_START_TIME", start);
    environment_set_number("SLURM_JOB_END_TIME", start + (status->time_limit_s ?: 365 * 24 * 3600));
}

/* MPI's own launchers start their daemons with srun, in a step that must not use up the job. */
static void instruct_launchers(void)
{
    static const char *const names[] = {
        "OMPI_MCA_plm_slurm_args",
        "PRTE_MCA_plm_slurm_args",
        "HYDRA_LAUNCHER_EXTRA_ARGS",
        "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        setenv(names[i], "--external-launcher", 0);
    setenv("HYDRA_BOOTSTRAP", "slurm", 0);
    setenv("I_MPI_HYDRA_BOOTSTRAP", "slurm", 0);
}

void environment_describe_job(const Allocation *allocation)
{
    describe_submission(allocation);
    describe_allocation(allocation->job);
    describe_array(allocation->job);
    instruct_launchers();
    environment_suggest_threads(allocation->job->submission->request->cpus_per_task);
}

void environment_suggest_threads(uint32_t cpus_per_task)
{
    const char *current = getenv("OMP_NUM_THREADS");
    const char *suggested = getenv("SUBLET_OMP_NUM_THREADS");
    if (current && (!suggested || strcmp(current, suggested) != 0))
        return;
    set_if_given("OMP_NUM_THREADS", cpus_per_task);
    set_if_given("SUBLET_OMP_NUM_THREADS", cpus_per_task);
}

/* What was submitted from a task inherits these, and MPI would seek that task's server by them. */
static void forget_mpi_server(void)
{
    static const char *const names[] = {
        "PMI_FD",
        "PMI_RANK",
        "PMI_SIZE",
        "PMIX_NAMESPACE",
        "PMIX_RANK",
        "PMIX_HOSTNAME",
        "PMIX_SERVER_TMPDIR",
        "PMIX_SYSTEM_TMPDIR",
        "PMIX_SERVER_URI41",
        "PMIX_SERVER_URI4",
        "PMIX_SERVER_URI3",
        "PMIX_SERVER_URI21",
        "PMIX_SERVER_URI2",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        unsetenv(names[i]);
}

static void describe_gpus(const Lodging *lodging)
{
    set_if_given("SLURM_GPUS_ON_NODE", lodging->n_gpus);
    unsetenv("SLURM_JOB_GPUS");
    if (lodging->n_gpus == 0)
        return;
    autofree char *visible = NULL;
    autofree char *indexes = NULL;
    size_t lengths[2];
    FILE *visible_list = xmemstream(&visible, &lengths[0]);
    FILE *index_list = xmemstream(&indexes, &lengths[1]);
    for (size_t i = 0; i < lodging->n_gpus; i++) {
        fprintf(visible_list, "%s%s", i ? "," : "", lodging->gpus[i]->visible_as);
        fprintf(index_list, "%s%u", i ? "," : "", lodging->gpus[i]->index);
    }
    fclose(visible_list);
    fclose(index_list);
    environment_set("CUDA_VISIBLE_DEVICES", visible);
    environment_set("SLURM_JOB_GPUS", indexes);
    environment_set("CUDA_DEVICE_ORDER", "PCI_BUS_ID"); /* Or CUDA would put the fastest first. */
}

void environment_describe_node(const Lodging *lodging, const char *job_mount)
{
    const Share *share = lodging->allocation->job->status->shares[lodging->share];
    environment_set("HOSTNAME", share->node);
    environment_set("SLURMD_NODENAME", share->node);
    environment_set_number("SLURM_CPUS_ON_NODE", share->cpus);
    autofree char *scratch = xasprintf("%s/" FILES_SCRATCH, job_mount);
    environment_set("TMPDIR", scratch);
    environment_set("SLURM_TMPDIR", scratch); /* As many sites call it. */
    environment_set(JOB_MOUNT_VARIABLE, job_mount);
    /* A job that had mapped sssd's ever-changing cache could not be restored. */
    if (access("/var/lib/sss/mc", F_OK) == 0)
        environment_set("SSS_NSS_USE_MEMCACHE", "NO");
    describe_gpus(lodging);
    forget_mpi_server();
}

void environment_replace(char *const *variables, size_t count)
{
    environ = xcalloc(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++)
        environ[i] = variables[i];
}
