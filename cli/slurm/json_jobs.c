#include "cli/slurm/json_jobs.h"

#include "cli/job_waiting.h"
#include "cli/slurm/job_text.h"
#include "cli/slurm/json.h"
#include "common/job_state.h"

static const struct {
    const char *key;
    field_text *text;
} texts[] = {
    { "account", job_text_account },
    { "allocating_node", job_text_submit_host },
    { "batch_host", job_text_batch_host },
    { "cluster", job_text_cluster },
    { "command", job_text_command },
    { "comment", job_text_comment },
    { "cpus_per_tres", job_text_cpus_per_tres },
    { "current_working_directory", job_text_work_dir },
    { "dependency", job_text_dependency },
    { "features", job_text_features },
    { "group_name", job_text_group },
    { "memory_per_tres", job_text_memory_per_tres },
    { "name", job_text_name },
    { "nodes", job_text_node_list },
    { "partition", job_text_partition },
    { "qos", job_text_qos },
    { "scheduled_nodes", job_text_expected_nodes },
    { "standard_error", job_text_stderr },
    { "standard_input", job_text_stdin },
    { "standard_output", job_text_stdout },
    { "state_reason", job_text_reason },
    { "tres_alloc_str", job_text_allocated },
    { "tres_per_job", job_text_tres_per_job },
    { "tres_per_node", job_text_tres_per_node },
    { "tres_per_task", job_text_tres_per_task },
    { "tres_req_str", job_text_resources },
    { "user_name", job_text_user },
    { "wckey", job_text_wckey },
};

static void put_identity(json_t *item, const struct job_row *row)
{
    const Submission *submission = row->job->submission;
    json_put_count(item, "job_id", row->job->status->id);
    json_put(item, "job_state", json_of_flags(job_queue_state(row->job)->name));
    json_put_count(item, "user_id", submission->uid);
    json_put_count(item, "group_id", submission->gid);
    json_put(item, "array_job_id", json_of_number(row->is_task || row->tasks ? submission->id : 0));
    json_put(item, "array_task_id", json_of_optional(row->is_task, row->task));
    json_put(item, "array_max_tasks", json_of_number(submission->request->array_throttle));
    if (row->tasks)
        json_put_field(item, "array_task_string", job_text_array_task, row);
    else
        json_put_text(item, "array_task_string", NULL);
}

static void put_request(json_t *item, const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    struct job_totals totals = job_totals(job);
    json_put(item, "batch_flag", json_boolean(!request->interactive));
    json_put(item, "cpus", json_of_number(totals.cpus));
    json_put(item, "node_count", json_of_number(totals.nodes));
    json_put(item, "tasks", json_of_number(totals.tasks));
    json_put(item, "billable_tres", json_of_optional(job_is_placed(job), totals.cpus));
    json_put(item, "max_nodes", json_of_number(request->max_nodes));
    json_put(item, "cpus_per_task", json_of_number(request->cpus_per_task ?: 1));
    json_put(item, "tasks_per_node", json_of_number(request->tasks_per_node));
    json_put(item, "minimum_cpus_per_node", json_of_number(job_min_cpus(job)));
    json_put(item, "memory_per_cpu",
             json_of_optional(job->has_memory_per_cpu_mib, job_min_memory_mib(job)));
    json_put(item, "memory_per_node",
             json_of_optional(!job->has_memory_per_cpu_mib, job_min_memory_mib(job)));
    json_put_text(item, "required_nodes", request->required_nodes);
    json_put_text(item, "excluded_nodes", request->excluded_nodes);
    json_put_text(item, "mail_user", request->mail_address ?: job->submission->user);
    json_put(item, "shared", request->exclusive ? json_of_flags("none") : json_array());
    json_put(item, "nice", json_integer(request->nice));
    json_put(item, "requeue", json_boolean(request->requeue));
}

static void put_progress(json_t *item, const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    const JobRequest *request = request_of(row);
    json_put(item, "submit_time", json_of_instant(row->job->submission->time));
    json_put(item, "eligible_time", json_of_instant(job_eligible_ms(row->job, row->now)));
    json_put(item, "accrue_time", json_of_instant(status->eligible_time));
    json_put(item, "start_time", json_of_instant(job_queue_start_ms(row)));
    json_put(item, "end_time", json_of_instant(job_end_ms(row)));
    json_put(item, "preempt_time", json_of_instant(status->preempt_time));
    json_put(item, "deadline", json_of_instant(request->deadline));
    json_put(item, "time_limit", json_of_time_limit(status->time_limit_s));
    json_put(item, "time_minimum", json_of_number(((uint64_t)request->time_min_s + 59) / 60));
    json_put(item, "priority", json_of_number(row->job->priority));
    json_put(item, "hold", json_boolean(status->hold != HOLD__NONE));
    json_put_count(item, "restart_cnt", status->restarts);
    json_put_count(item, "checkpoints", status->checkpoints);
    json_put_text(item, "state_description", status->note);
    json_put(item, "exit_code",
             json_of_wait_status(status->wait_status, job_state_is_final(status->state)));
}

static json_t *resources_of(const struct job_row *row)
{
    if (!job_is_placed(row->job))
        return json_null();
    json_t *resources = json_object();
    const JobStatus *status = row->job->status;
    json_t *shares = json_array();
    for (size_t i = 0; i < status->n_shares; i++) {
        json_t *share = json_object();
        json_put_count(share, "index", i);
        json_put_text(share, "name", status->shares[i]->node);
        json_put_count(share, "cpus/count", status->shares[i]->cpus);
        json_put_count(share, "memory/allocated", status->shares[i]->memory_mib);
        json_array_append_new(shares, share);
    }
    json_put_count(resources, "cpus", job_totals(row->job).cpus);
    json_put_count(resources, "nodes/count", status->n_shares);
    json_put_field(resources, "nodes/list", job_text_node_list, row);
    json_put(resources, "nodes/whole", json_boolean(request_of(row)->exclusive));
    json_put(resources, "nodes/allocation", shares);
    return resources;
}

static json_t *job_item(const struct job_row *row)
{
    json_t *item = json_object();
    put_identity(item, row);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        json_put_field(item, texts[i].key, texts[i].text, row);
    put_request(item, row->job);
    put_progress(item, row);
    json_put(item, "job_resources", resources_of(row));
    return item;
}

static json_t *state_item(const struct job_row *row)
{
    json_t *item = json_object();
    json_put_field(item, "job_id", job_text_id, row);
    json_put(item, "state", json_of_flags(job_queue_state(row->job)->name));
    return item;
}

static void print_each(const struct job_list *jobs, json_t *(*item_of)(const struct job_row *row))
{
    struct json_document document = json_document_begin("jobs");
    for (size_t i = 0; i < jobs->count; i++)
        json_document_add(&document, item_of(&jobs->rows[i]));
    json_document_end(&document, jobs->cluster);
}

void json_print_queue(const struct job_list *jobs)
{
    print_each(jobs, job_item);
}

void json_print_states(const struct job_list *jobs)
{
    print_each(jobs, state_item);
}
