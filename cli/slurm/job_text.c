#include "cli/slurm/job_text.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "cli/job_waiting.h"
#include "cli/slurm/gres_text.h"
#include "cli/slurm/size_text.h"
#include "cli/words.h"
#include "common/dependency_text.h"
#include "common/hostlist.h"
#include "common/job_files.h"
#include "common/job_state.h"

const char *job_text_array_task(const void *row, struct cell *cell)
{
    const struct job_row *job_row = row;
    uint32_t throttle = request_of(row)->array_throttle;
    if (job_row->is_task)
        return cell_number(cell, job_row->task);
    if (job_row->tasks && throttle)
        return cell_format(cell, "%s%%%u", job_row->tasks, throttle);
    return job_row->tasks;
}

const char *job_text_id(const void *row, struct cell *cell)
{
    const char *tasks = job_text_array_task(row, cell);
    if (!tasks)
        return job_text_raw_id(row, cell);
    return cell_format(cell, ((const struct job_row *)row)->is_task ? "%u_%s" : "%u_[%s]",
                       job_of(row)->submission->id, tasks);
}

const char *job_text_partition(const void *row, struct cell *cell)
{
    const Submission *submission = job_of(row)->submission;
    if (job_is_placed(job_of(row)))
        return status_of(row)->partition;
    if (submission->n_partitions == 1)
        return submission->partitions[0];
    return cell_take(cell, join_with_commas(submission->partitions, submission->n_partitions));
}

const char *cell_node_count(struct cell *cell, const char *host_list)
{
    cleanup_with(hostlist_clear) struct hostlist list = { 0 };
    struct error err;
    return cell_number(cell, hostlist_expand(host_list, &list, &err) < 0 ? 0 : list.count);
}

const char *cell_wait_status(struct cell *cell, int status)
{
    if (WIFSIGNALED(status))
        return cell_format(cell, "0:%d", WTERMSIG(status));
    return cell_format(cell, "%d:0", WEXITSTATUS(status));
}

const char *job_text_exit_code(const void *row, struct cell *cell)
{
    const JobStatus *status = status_of(row);
    return cell_wait_status(cell, job_state_is_final(status->state) ? status->wait_status : 0);
}

const char *job_text_min_cpus(const void *row, struct cell *cell)
{
    return cell_number(cell, job_min_cpus(job_of(row)));
}

const char *job_text_min_memory(const void *row, struct cell *cell)
{
    return cell_units(cell, size_text_of_request(job_min_memory_mib(job_of(row))));
}

static const char *resources_with(const void *row, const char *gres, struct cell *cell)
{
    struct job_totals totals = job_totals(job_of(row));
    return cell_format(cell, "cpu=%" PRIu64 ",mem=%s,node=%" PRIu64 ",billing=%" PRIu64 "%s",
                       totals.cpus, size_text_exact(totals.memory_mib).text, totals.nodes,
                       totals.cpus, gres);
}

const char *job_text_resources(const void *row, struct cell *cell)
{
    autofree char *gres = gres_requested_text(job_of(row), TRES_AS_QUEUED);
    return resources_with(row, gres, cell);
}

const char *job_text_tres_per_node(const void *row, struct cell *cell)
{
    return cell_take(cell, gres_request_text(request_of(row), GRES_REQUEST__PER__NODE));
}

const char *job_text_tres_per_job(const void *row, struct cell *cell)
{
    return cell_take(cell, gres_request_text(request_of(row), GRES_REQUEST__PER__JOB));
}

const char *job_text_tres_per_task(const void *row, struct cell *cell)
{
    return cell_take(cell, gres_request_text(request_of(row), GRES_REQUEST__PER__TASK));
}

const char *job_text_cpus_per_tres(const void *row, struct cell *cell)
{
    uint32_t cpus = request_of(row)->cpus_per_gpu;
    return cpus ? cell_format(cell, "gres/gpu:%u", cpus) : NULL;
}

const char *job_text_memory_per_tres(const void *row, struct cell *cell)
{
    uint64_t mib = request_of(row)->memory_per_gpu_mib;
    return mib ? cell_format(cell, "gres/gpu:%" PRIu64, mib) : NULL;
}

const char *job_text_raw_id(const void *row, struct cell *cell)
{
    return cell_number(cell, status_of(row)->id);
}

const char *job_text_array_id(const void *row, struct cell *cell)
{
    return cell_number(cell, job_of(row)->submission->id);
}

const char *job_text_name(const void *row, struct cell *cell)
{
    return request_of(row)->name;
}

const char *job_text_user(const void *row, struct cell *cell)
{
    return job_of(row)->submission->user;
}

const char *job_text_uid(const void *row, struct cell *cell)
{
    return cell_number(cell, job_of(row)->submission->uid);
}

const char *job_text_group(const void *row, struct cell *cell)
{
    return job_of(row)->submission->group;
}

const char *job_text_gid(const void *row, struct cell *cell)
{
    return cell_number(cell, job_of(row)->submission->gid);
}

const char *job_text_account(const void *row, struct cell *cell)
{
    return job_shown_account(job_of(row)->submission);
}

const char *job_text_qos(const void *row, struct cell *cell)
{
    return job_shown_qos(job_of(row)->submission);
}

const char *job_text_priority(const void *row, struct cell *cell)
{
    return cell_number(cell, job_of(row)->priority);
}

const char *cell_normalized_priority(struct cell *cell, uint32_t priority)
{
    return cell_format(cell, "%.14f", (double)priority / UINT32_MAX);
}

const char *job_text_nice(const void *row, struct cell *cell)
{
    return cell_format(cell, "%d", request_of(row)->nice);
}

const char *job_text_dependency(const void *row, struct cell *cell)
{
    const JobRequest *request = request_of(row);
    int64_t now = ((const struct job_row *)row)->now;
    if (!job_has_open_dependencies(job_of(row), now))
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0, shown = 0; i < request->n_dependencies; i++) {
        DependencyMark mark = job_dependency_progress(job_of(row), i, now);
        if (mark == DEPENDENCY_MARK__MET)
            continue;
        if (shown++ > 0)
            fputc(dependency_separator(request), stream);
        dependency_print(request->dependencies[i], stream);
        fputs(mark == DEPENDENCY_MARK__NEVER ? "(failed)" : "(unfulfilled)", stream);
    }
    fclose(stream);
    return cell_take(cell, text);
}

const char *job_text_expected_nodes(const void *row, struct cell *cell)
{
    return job_of(row)->expected_nodes;
}

const char *job_text_comment(const void *row, struct cell *cell)
{
    return request_of(row)->comment;
}

const char *job_text_wckey(const void *row, struct cell *cell)
{
    return request_of(row)->wckey;
}

const char *job_text_cluster(const void *row, struct cell *cell)
{
    return ((const struct job_row *)row)->cluster;
}

const char *job_text_state(const void *row, struct cell *cell)
{
    return job_queue_state(job_of(row))->name;
}

const char *job_text_reason(const void *row, struct cell *cell)
{
    return job_reason(job_of(row));
}

const char *job_text_note(const void *row, struct cell *cell)
{
    return status_of(row)->note;
}

const char *job_text_restarts(const void *row, struct cell *cell)
{
    return cell_number(cell, status_of(row)->restarts);
}

const char *job_text_checkpoints(const void *row, struct cell *cell)
{
    return cell_number(cell, status_of(row)->checkpoints);
}

const char *job_text_requeue(const void *row, struct cell *cell)
{
    return request_of(row)->requeue ? "1" : "0";
}

const char *job_text_submit_time(const void *row, struct cell *cell)
{
    return cell_instant(cell, job_of(row)->submission->time, "Unknown");
}

const char *job_text_submit_host(const void *row, struct cell *cell)
{
    return request_of(row)->submit_host;
}

const char *job_text_node_list(const void *row, struct cell *cell)
{
    return job_is_placed(job_of(row)) ? cell_take(cell, job_node_list(status_of(row))) : "";
}

const char *job_text_accounted_nodes(const void *row, struct cell *cell)
{
    return job_is_placed(job_of(row)) ? job_text_node_list(row, cell) : "None assigned";
}

const char *job_text_batch_host(const void *row, struct cell *cell)
{
    return job_is_placed(job_of(row)) ? status_of(row)->shares[0]->node : NULL;
}

const char *job_text_nodes(const void *row, struct cell *cell)
{
    return cell_number(cell, job_totals(job_of(row)).nodes);
}

const char *job_text_tasks(const void *row, struct cell *cell)
{
    return cell_number(cell, job_totals(job_of(row)).tasks);
}

const char *job_text_cpus(const void *row, struct cell *cell)
{
    return cell_number(cell, job_totals(job_of(row)).cpus);
}

const char *job_text_cpus_per_task(const void *row, struct cell *cell)
{
    return cell_number(cell, request_of(row)->cpus_per_task ?: 1);
}

const char *job_text_allocated(const void *row, struct cell *cell)
{
    if (!job_is_placed(job_of(row)))
        return NULL;
    autofree char *gres = gres_allocated_text(job_of(row), TRES_AS_QUEUED);
    return resources_with(row, gres, cell);
}

const char *job_text_features(const void *row, struct cell *cell)
{
    return request_of(row)->constraint;
}

const char *job_text_oversubscribe(const void *row, struct cell *cell)
{
    return request_of(row)->exclusive ? "NO" : "OK";
}

const char *job_text_command(const void *row, struct cell *cell)
{
    return request_of(row)->command;
}

const char *job_text_work_dir(const void *row, struct cell *cell)
{
    return request_of(row)->work_dir;
}

const char *job_text_stdin(const void *row, struct cell *cell)
{
    return cell_take(cell, job_stdin_path(job_of(row)));
}

const char *job_text_stdout(const void *row, struct cell *cell)
{
    return cell_take(cell, job_stdout_path(job_of(row)));
}

const char *job_text_stderr(const void *row, struct cell *cell)
{
    return cell_take(cell, job_stderr_path(job_of(row)));
}
