#include "cli/slurm/srun_request.h"

#include <string.h>

#include "cli/binding_options.h"
#include "cli/step/counts.h"
#include "common/hostlist.h"
#include "common/message.h"

/* Returns the list's count if the name is not there. */
static size_t place_in(const struct hostlist *list, const char *name)
{
    size_t place = 0;
    while (place < list->count && strcmp(list->names[place], name) != 0)
        place++;
    return place;
}

static bool lists(const struct hostlist *list, const char *name)
{
    return place_in(list, name) < list->count;
}

/* Puts each node that the job has kept in the place that it had before. */
static void keep_places(const struct hostlist *then, struct hostlist *now)
{
    for (size_t place = 0; place < then->count; place++) {
        size_t found = place_in(now, then->names[place]);
        if (found < now->count) {
            char *other = now->names[place];
            now->names[place] = now->names[found];
            now->names[found] = other;
        }
    }
}

/* The result lasts as long as the process. A faulty list is left for the head to refuse. */
static char *translate(char *list, const struct hostlist *then, const struct hostlist *now)
{
    cleanup_with(hostlist_clear) struct hostlist given = { 0 };
    struct error ignored;
    if (!list || hostlist_expand(list, &given, &ignored) < 0)
        return list;
    autofree const char **names = xcalloc(given.count + 1, sizeof *names);
    for (size_t i = 0; i < given.count; i++) {
        size_t place = place_in(then, given.names[i]);
        if (place == then->count && lists(now, given.names[i]))
            return list; /* Its author knows where the job is now. */
        names[i] = place < then->count ? now->names[place] : given.names[i];
    }
    return hostlist_compress(names, given.count);
}

/* A script that was moved in a checkpoint still has the names of the nodes where it began. */
static void follow_move(struct srun_options *options, const JobStatus *job)
{
    JobRequest *given = &options->job.request;
    const char *known = getenv("SLURM_JOB_NODELIST") ?: getenv("SLURM_NODELIST");
    cleanup_with(hostlist_clear) struct hostlist then = { 0 };
    struct error ignored;
    if (!known || (!given->required_nodes && !given->excluded_nodes) ||
        hostlist_expand(known, &then, &ignored) < 0 || then.count != job->n_shares)
        return;
    autofree char **names = xcalloc(job->n_shares, sizeof *names);
    for (size_t i = 0; i < job->n_shares; i++)
        names[i] = job->shares[i]->node;
    struct hostlist now = { names, job->n_shares };
    /* A launcher serves the name that matches its host itself, and asks only for the others. */
    if (options->external_launcher)
        keep_places(&then, &now);
    given->required_nodes = translate(given->required_nodes, &then, &now);
    given->excluded_nodes = translate(given->excluded_nodes, &then, &now);
}

static void take_given(const struct srun_options *options, StepRequest *request)
{
    const JobRequest *given = &options->job.request;
    request->min_nodes = given->min_nodes;
    request->max_nodes = given->max_nodes;
    request->cpus_per_task = options->external_launcher ? 0 : given->cpus_per_task;
    request->required_nodes = given->required_nodes;
    request->excluded_nodes = given->excluded_nodes;
    if (options->first_node)
        MESSAGE_SET(request, first_node, options->first_node);
    if (given->memory_per_node_mib)
        MESSAGE_SET(request, memory_per_node_mib, given->memory_per_node_mib);
    if (given->memory_per_cpu_mib)
        MESSAGE_SET(request, memory_per_cpu_mib, given->memory_per_cpu_mib);
}

/* Counts for each GPU refer to the job's GPUs, unless the step names its own. */
static int settle_gpus(struct job_options *given, const JobRequest *job, struct error *err)
{
    for (size_t i = 0; i < given->gres.gres.count; i++)
        if (strcmp(given->gres.gres.items[i].name, "gpu") != 0)
            return error_set(err, ENOTSUP, "--gres: steps share all of the job's %s; leave it out",
                             given->gres.gres.items[i].name);
    const JobRequest *request = &given->request;
    if (given->gres.latest_gpus.name ||
        !(request->cpus_per_gpu || request->memory_per_gpu_mib || request->tasks_per_gpu))
        return 0;
    for (size_t i = 0; i < job->n_gres; i++) {
        if (strcmp(job->gres[i]->name, "gpu") == 0) {
            GresRequest *gpus = &given->gres.latest_gpus;
            uint64_t count = gpus->count + job->gres[i]->count;
            gres_request__init(gpus);
            gpus->name = "gpu";
            gpus->per = job->gres[i]->per;
            gpus->count = count;
        }
    }
    if (!given->gres.latest_gpus.name)
        return error_set(err, EINVAL, "an option counts per GPU, but the job has no GPUs");
    return 0;
}

static int count_in_existing_job(struct srun_options *options, const JobInfo *job,
                                 StepRequest *request, struct step_defaults *defaults,
                                 struct error *err)
{
    take_given(options, request);
    if (settle_gpus(&options->job, job->submission->request, err) < 0)
        return -err->code;
    StepRequest by_gpus = *request;
    if (job_gres_for_step(&options->job.gres, &options->job.request, &by_gpus, err) < 0)
        return -err->code;
    request->tasks = by_gpus.tasks;
    request->tasks_per_node = by_gpus.tasks_per_node;

    if (options->external_launcher)
        *defaults = (struct step_defaults){ .nodes = (uint32_t)job->status->n_shares };
    if (options->job.request.cpus_per_gpu)
        defaults->cpus_per_task = 0;
    if (request->tasks && request->min_nodes > request->tasks)
        command_hint("--ntasks=%u cannot fill %u nodes, so the step gets %u", request->tasks,
                     request->min_nodes, request->tasks);
    return 0;
}

static uint32_t tasks_of(const JobStatus *job)
{
    uint32_t tasks = 0;
    for (size_t i = 0; i < job->n_shares; i++)
        tasks += job->shares[i]->tasks;
    return tasks;
}

static StepRequest__Sharing choose_sharing(const struct srun_options *options, const JobStatus *job,
                                           enum step_footing footing, const StepRequest *request)
{
    /* A shell in a job of its own must leave room for the steps that its user starts. */
    if (options->overlap || options->external_launcher || (footing == IN_NEW_JOB && options->pty))
        return STEP_REQUEST__SHARING__OVERLAP;
    /* A step of all the job's tasks may as well spread over all its cores. */
    bool implies_exact = options->job.request.exclusive || options->job.request.cpus_per_task ||
                         (request->cpus_per_task && request->tasks < tasks_of(job));
    if (options->exact || (implies_exact && footing != IN_NEW_JOB))
        return STEP_REQUEST__SHARING__EXACT;
    return STEP_REQUEST__SHARING__WHOLE_NODES;
}

int srun_request_build(struct srun_options *options, const JobInfo *job, enum step_footing footing,
                       StepRequest *request, Binding *binding, struct error *err)
{
    struct step_defaults defaults = step_defaults_of(job);
    if (footing == IN_ENCLOSING_JOB && step_defaults_read_environment(&defaults, err) < 0)
        return -err->code;
    if (footing == IN_ENCLOSING_JOB)
        follow_move(options, job->status);
    request->tasks = options->job.request.tasks;
    request->tasks_per_node = options->job.request.tasks_per_node;
    if (options->overcommit || options->external_launcher)
        MESSAGE_SET(request, overcommit, true);
    if (footing == IN_NEW_JOB)
        request->min_nodes = request->max_nodes = defaults.nodes;
    else if (count_in_existing_job(options, job, request, &defaults, err) < 0)
        return -err->code;
    step_counts_settle(request, defaults, job->status);

    job_options_settle_cores(&options->job, request->cpus_per_task);
    if (!options->job.hint && !options->external_launcher)
        options->job.request.one_thread_per_core |= job->submission->request->one_thread_per_core;
    const char *cpu_bind = options->external_launcher ? "none" : options->cpu_bind;
    if (binding_options_parse(&options->job, cpu_bind, binding, request, err) < 0)
        return -err->code;
    request->sharing = choose_sharing(options, job->status, footing, request);
    return 0;
}
