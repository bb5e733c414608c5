/* What the users and the admin of the simulation ask of the scheduler. */
#include "cluster.h"

#include <signal.h>

#include "common/dependency_text.h"
#include "common/message.h"

static JobRequest request_for(const struct cluster *cluster, struct wish wish)
{
    JobRequest request = JOB_REQUEST__INIT;
    request.name = (char *)(wish.name ?: "job");
    request.submit_host = "login";
    request.submit_dir = request.work_dir = "/home";
    MESSAGE_SET(&request, min_nodes, wish.nodes);
    MESSAGE_SET(&request, max_nodes, wish.max_nodes ?: wish.nodes);
    MESSAGE_SET(&request, tasks, wish.tasks);
    MESSAGE_SET(&request, tasks_per_node, wish.tasks_per_node);
    MESSAGE_SET(&request, cpus_per_task, wish.cpus);
    if (wish.memory)
        MESSAGE_SET(&request, memory_per_node_mib, (uint64_t)MAX(wish.memory, 0));
    if (wish.memory_per_cpu)
        MESSAGE_SET(&request, memory_per_cpu_mib, (uint64_t)wish.memory_per_cpu);
    if (wish.seconds)
        MESSAGE_SET(&request, time_limit_s, (uint32_t)MAX(wish.seconds, 0));
    request.required_nodes = (char *)wish.nodelist;
    request.excluded_nodes = (char *)wish.exclude;
    request.constraint = (char *)wish.constraint;
    request.array_tasks = (char *)wish.array;
    MESSAGE_SET(&request, array_throttle, wish.throttle);
    MESSAGE_SET(&request, exclusive, wish.exclusive);
    MESSAGE_SET(&request, hold, wish.hold);
    MESSAGE_SET(&request, requeue, !wish.no_requeue && !wish.interactive);
    MESSAGE_SET(&request, interactive, wish.interactive);
    MESSAGE_SET(&request, checkpoint, !wish.no_checkpoint);
    MESSAGE_SET(&request, resumes_at_limit, wish.resumes_at_limit);
    MESSAGE_SET(&request, time_min_s, wish.time_min);
    MESSAGE_SET(&request, nice, wish.nice);
    if (wish.begin)
        MESSAGE_SET(&request, begin_time, cluster->now + wish.begin * 1000);
    if (wish.deadline)
        MESSAGE_SET(&request, deadline, cluster->now + wish.deadline * 1000);
    if (wish.dies)
        MESSAGE_SET(&request, dies_with_dependency, true);
    MESSAGE_SET(&request, needs_one_dependency, wish.after && strchr(wish.after, '?'));
    request.qos = (char *)wish.qos;
    request.account = (char *)wish.account;
    return request;
}

/* "afterok:7_3", "after:8+5" or "singleton". */
static Dependency *dependency_from(char *text)
{
    Dependency dependency = DEPENDENCY__INIT;
    const char *kind = strsep(&text, ":");
    while (strcmp(dependency_kind_names[dependency.kind], kind) != 0)
        dependency.kind++;
    if (text)
        MESSAGE_SET(&dependency, job, (uint32_t)strtoul(text, &text, 10));
    if (text && *text == '_')
        MESSAGE_SET(&dependency, array_task, (uint32_t)strtoul(text + 1, &text, 10));
    if (text && *text == '+')
        MESSAGE_SET(&dependency, delay_s, (uint32_t)strtoul(text + 1, &text, 10));
    return message_copy(&dependency);
}

static JobRequest *whole_request_for(const struct cluster *cluster, struct wish wish)
{
    JobRequest request = request_for(cluster, wish);
    g_auto(GStrv) partitions = g_strsplit(wish.partitions ?: "", ",", 0);
    request.partitions = partitions;
    request.n_partitions = g_strv_length(partitions);
    GresRequest gpus = GRES_REQUEST__INIT;
    gpus.name = "gpu";
    gpus.count = wish.gpus;
    request.gres = (GresRequest *[]){ &gpus };
    request.n_gres = wish.gpus > 0;
    g_auto(GStrv) texts = g_strsplit_set(wish.after ?: "", ",?", 0);
    g_autoptr(GPtrArray) dependencies = g_ptr_array_new_with_free_func(message_free);
    for (char **text = texts; *text; text++)
        g_ptr_array_add(dependencies, dependency_from(*text));
    request.dependencies = (Dependency **)dependencies->pdata;
    request.n_dependencies = dependencies->len;
    return message_copy(&request);
}

/* As store_read_ended() does, but the statuses are borrowed. */
static GPtrArray *ended_under(const struct cluster *cluster, uint32_t named, bool all)
{
    GPtrArray *ended = g_ptr_array_new();
    g_autoptr(GArray) ids = jobs_named(cluster, named);
    for (unsigned i = 0; i < ids->len; i++) {
        const JobStatus *status = status_of(cluster, g_array_index(ids, uint32_t, i));
        if (!job_state_is_final(status->state))
            continue;
        if (all || ended->len == 0)
            g_ptr_array_add(ended, (void *)status);
        else if (job_exit_code(status) >= job_exit_code(ended->pdata[0]))
            ended->pdata[0] = (void *)status;
    }
    return ended;
}

static void submitter_clear(struct submitter *submitter)
{
    g_hash_table_unref(submitter->ended);
}

static struct submitter submitter_for(const struct cluster *cluster, struct wish wish,
                                      const JobRequest *request)
{
    static const char *const groups[] = { "foo", "bar", "users", NULL };
    struct submitter submitter = { ADA, ADA, "ada", "users", .groups = groups };
    if (wish.by_bob)
        submitter = (struct submitter){ BOB, BOB, "bob", "users", .groups = groups + 2 };
    if (wish.user) {
        submitter.user = wish.user;
        submitter.uid = g_str_hash(wish.user);
    }
    submitter.ended = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < request->n_dependencies; i++) {
        const Dependency *dependency = request->dependencies[i];
        void *key = GUINT_TO_POINTER(dependency->job);
        bool all = dependency->has_array_task || dependency->kind == DEPENDENCY__KIND__AFTERCORR;
        if (all || !g_hash_table_contains(submitter.ended, key))
            g_hash_table_insert(submitter.ended, key, ended_under(cluster, dependency->job, all));
    }
    return submitter;
}

int try_submit(struct cluster *cluster, struct wish wish, uint32_t *id, struct error *err)
{
    automessage JobRequest *request = whole_request_for(cluster, wish);
    cleanup_with(submitter_clear) struct submitter submitter =
        submitter_for(cluster, wish, request);
    int result = core_submit(cluster->core, cluster->now, &submitter, request, id, err);
    perform_actions(cluster);
    return result;
}

JobInfo *try_out_wish(struct cluster *cluster, struct wish wish)
{
    automessage JobRequest *request = whole_request_for(cluster, wish);
    cleanup_with(submitter_clear) struct submitter submitter =
        submitter_for(cluster, wish, request);
    struct error err;
    return core_try(cluster->core, cluster->now, &submitter, request, &err);
}

uint32_t submit_wish(struct cluster *cluster, struct wish wish)
{
    uint32_t id = 0;
    struct error err;
    if (try_submit(cluster, wish, &id, &err) < 0)
        fail_msg("refused: %s", err.message);
    return id;
}

int update_wish(struct cluster *cluster, bool by_admin, uint32_t id, const char *fields,
                struct wish wish)
{
    automessage JobRequest *values = whole_request_for(cluster, wish);
    cleanup_with(submitter_clear) struct submitter submitter = submitter_for(cluster, wish, values);
    submitter.is_admin = by_admin;
    JobSelector selector = JOB_SELECTOR__INIT;
    selector.id = id;
    selector.array_tasks = (char *)wish.array;
    g_auto(GStrv) names = g_strsplit(fields, ",", 0);
    UpdateJob request = UPDATE_JOB__INIT;
    request.job = &selector;
    request.fields = names;
    request.n_fields = g_strv_length(names);
    request.values = values;
    struct error err;
    int result = core_update(cluster->core, cluster->now, &submitter, &request, &err);
    perform_actions(cluster);
    return result;
}

int control_as(struct cluster *cluster, uint32_t uid, ControlJobs__Action action, uint32_t id,
               const char *tasks)
{
    JobSelector selector = JOB_SELECTOR__INIT, *selectors = &selector;
    selector.id = id;
    selector.array_tasks = (char *)tasks;
    ControlJobs request = CONTROL_JOBS__INIT;
    request.action = action;
    request.jobs = &selectors;
    request.n_jobs = 1;
    MESSAGE_SET(&request, signal, SIGUSR1);
    g_autoptr(GPtrArray) failures =
        core_control(cluster->core, cluster->now, (struct caller){ uid, uid == ROOT }, &request);
    perform_actions(cluster);
    return failures->len ? (int)((ControlFailure *)failures->pdata[0])->cause : SUCCESS;
}

void control(struct cluster *cluster, ControlJobs__Action action, uint32_t id, const char *tasks)
{
    assert_int_equal(control_as(cluster, ADA, action, id, tasks), SUCCESS);
}

int control_nodes_as(struct cluster *cluster, uint32_t uid, ControlNodes__Action action,
                     const char *nodes)
{
    ControlNodes request = CONTROL_NODES__INIT;
    request.action = action;
    request.nodes = (char *)nodes;
    request.reason = "repairs";
    struct error err;
    int result = core_control_nodes(cluster->core, cluster->now,
                                    (struct caller){ uid, uid == ROOT }, &request, &err);
    perform_actions(cluster);
    return result;
}
