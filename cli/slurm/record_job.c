#include "cli/job_options.h"
#include "cli/job_waiting.h"
#include "cli/slurm/attempts.h"
#include "cli/slurm/gres_text.h"
#include "cli/slurm/job_text.h"
#include "cli/slurm/record.h"

static void put(struct record *record, const char *key, field_text *text, const void *row)
{
    record_put(record, key, text(row, &record->cell));
}

static void put_identity(struct record *record, const struct job_row *row)
{
    const Submission *submission = row->job->submission;
    struct cell *cell = &record->cell;
    put(record, "JobId", job_text_raw_id, row);
    if (row->is_task || row->tasks) {
        put(record, "ArrayJobId", job_text_array_id, row);
        put(record, "ArrayTaskId", job_text_array_task, row);
    }
    if (submission->request->array_throttle)
        record_number(record, "ArrayTaskThrottle", submission->request->array_throttle);
    put(record, "JobName", job_text_name, row);
    record_put_line(record, "UserId",
                    cell_format(cell, "%s(%u)", submission->user, submission->uid));
    record_put(record, "GroupId", cell_format(cell, "%s(%u)", submission->group, submission->gid));
    record_put_line(record, "Priority", job_text_priority(row, cell));
    put(record, "Nice", job_text_nice, row);
    put(record, "Account", job_text_account, row);
    put(record, "QOS", job_text_qos, row);
    if (submission->request->wckey)
        record_put(record, "WCKey", submission->request->wckey);
}

static void put_progress(struct record *record, const struct job_row *row)
{
    const JobStatus *status = status_of(row);
    struct cell *cell = &record->cell;
    record_put_line(record, "JobState", job_text_state(row, cell));
    put(record, "Reason", job_text_reason, row);
    put(record, "Dependency", job_text_dependency, row);
    record_put_line(record, "Requeue", job_text_requeue(row, cell));
    put(record, "Restarts", job_text_restarts, row);
    if (status->checkpoints)
        put(record, "Checkpoints", job_text_checkpoints, row);
    record_put(record, "BatchFlag", "1");
    put(record, "ExitCode", job_text_exit_code, row);
}

static void put_times(struct record *record, const struct job_row *row)
{
    const JobStatus *status = status_of(row);
    const JobRequest *request = request_of(row);
    struct cell *cell = &record->cell;
    record_put_line(record, "RunTime", format_duration_long(job_seconds_used(row)).text);
    record_put(record, "TimeLimit",
               status->time_limit_s ? format_duration_long(status->time_limit_s).text
                                    : "UNLIMITED");
    record_put(record, "TimeMin",
               request->time_min_s ? format_duration_long(request->time_min_s).text : "N/A");
    record_put_line(record, "SubmitTime", job_text_submit_time(row, cell));
    record_put(record, "EligibleTime",
               cell_instant(cell, job_eligible_ms(row->job, row->now), "Unknown"));
    record_put_line(record, "StartTime", cell_instant(cell, job_queue_start_ms(row), "Unknown"));
    record_put(record, "EndTime", cell_instant(cell, job_end_ms(row), "Unknown"));
    record_put(record, "Deadline", cell_instant(cell, request->deadline, "N/A"));
    record_put_line(record, "PreemptTime", cell_instant(cell, status->preempt_time, "None"));
}

static void put_placement(struct record *record, const struct job_row *row)
{
    const JobRequest *request = request_of(row);
    record_put_line(record, "Partition", job_text_partition(row, &record->cell));
    put(record, "AllocNode", job_text_submit_host, row);
    record_put_line(record, "ReqNodeList", request->required_nodes);
    record_put(record, "ExcNodeList", request->excluded_nodes);
    record_put_line(record, "NodeList", job_text_node_list(row, &record->cell));
    if (row->job->expected_nodes)
        put(record, "SchedNodeList", job_text_expected_nodes, row);
    if (!job_is_placed(row->job))
        return;
    record_put_line(record, "BatchHost", job_text_batch_host(row, &record->cell));
    for (size_t i = 0; record->details && i < status_of(row)->n_shares; i++) {
        const Share *share = status_of(row)->shares[i];
        record_put_line(record, "Nodes", share->node);
        record_number(record, "CPUs", share->cpus);
        record_number(record, "Mem", share->memory_mib);
        if (share->n_gres)
            record_put(record, "GRES",
                       cell_take(&record->cell, gres_list_text(share->gres, share->n_gres)));
    }
}

static void put_resources(struct record *record, const struct job_row *row)
{
    const JobRequest *request = request_of(row);
    struct cell *cell = &record->cell;
    if (!job_is_placed(row->job) && request->max_nodes > request->min_nodes)
        record_put_line(record, "NumNodes",
                        cell_format(cell, "%u-%u", request->min_nodes, request->max_nodes));
    else
        record_put_line(record, "NumNodes", job_text_nodes(row, cell));
    put(record, "NumCPUs", job_text_cpus, row);
    put(record, "NumTasks", job_text_tasks, row);
    put(record, "CPUs/Task", job_text_cpus_per_task, row);
    record_put_line(record, "ReqTRES", job_text_resources(row, cell));
    record_put_line(record, "AllocTRES", job_text_allocated(row, cell));
    record_put_line(record, "MinCPUsNode", job_text_min_cpus(row, cell));
    put(record, row->job->has_memory_per_cpu_mib ? "MinMemoryCPU" : "MinMemoryNode",
        job_text_min_memory, row);
    record_put_line(record, "Features", request->constraint);
    record_put_line(record, "OverSubscribe", job_text_oversubscribe(row, cell));
}

static void put_gres(struct record *record, const struct job_row *row)
{
    static const struct {
        const char *key;
        field_text *text;
    } lines[] = {
        { "CpusPerTres", job_text_cpus_per_tres }, { "MemPerTres", job_text_memory_per_tres },
        { "TresPerJob", job_text_tres_per_job },   { "TresPerNode", job_text_tres_per_node },
        { "TresPerTask", job_text_tres_per_task },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        const char *value = lines[i].text(row, &record->cell);
        if (value)
            record_put_line(record, lines[i].key, value);
    }
    if (request_of(row)->tasks_per_gpu)
        record_put_line(record, "NtasksPerTRES",
                        cell_number(&record->cell, request_of(row)->tasks_per_gpu));
}

/* No key ends like one of the job's own, which tools look for anywhere in the text. */
static void put_attempts(struct record *record, const struct job_row *row)
{
    static const struct {
        const char *key;
        field_text *text;
    } words[] = {
        { "On", attempt_text_node_list },
        { "From", attempt_text_start },
        { "To", attempt_text_end },
        { "Ran", attempt_text_elapsed },
        { "Outcome", attempt_text_state },
        { "RestoreTime", attempt_text_restore_time },
        { "DumpTime", attempt_text_dump_time },
        { "ImageSize", attempt_text_image_size },
        { "Cause", attempt_text_note },
    };
    for (struct attempt_row attempt = { *row, 0 }; attempt.index < status_of(row)->n_attempts;
         attempt.index++) {
        record_put_line(record, "Attempt", attempt_text_number(&attempt, &record->cell));
        for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
            const char *value = words[i].text(&attempt, &record->cell);
            if (value)
                record_put(record, words[i].key, value);
        }
    }
}

void record_job(struct record *record, const struct job_row *row)
{
    const JobRequest *request = request_of(row);
    struct cell *cell = &record->cell;
    put_identity(record, row);
    put_progress(record, row);
    put_times(record, row);
    put_placement(record, row);
    put_resources(record, row);
    record_put_line(record, "Command", request->command);
    record_put_line(record, "WorkDir", request->work_dir);
    if (request->comment)
        record_put_line(record, "Comment", request->comment);
    record_put_line(record, "StdErr", job_text_stderr(row, cell));
    record_put_line(record, "StdIn", job_text_stdin(row, cell));
    record_put_line(record, "StdOut", job_text_stdout(row, cell));
    if (request->has_dies_with_dependency) /* Slurm's spelling. */
        record_put_line(record, "KillOInInvalidDependent",
                        request->dies_with_dependency ? "Yes" : "No");
    put_gres(record, row);
    if (request->mail_events) {
        record_put_line(record, "MailUser", request->mail_address ?: row->job->submission->user);
        record_put(record, "MailType", cell_take(cell, mail_events_format(request->mail_events)));
    }
    if (!request->checkpoint || request->forces_checkpoint)
        record_put_line(record, "Checkpoint", request->checkpoint ? "force" : "off");
    if (request->resumes_at_limit)
        record_put_line(record, "ResumeAtLimit", "1");
    put_attempts(record, row);
    if (status_of(row)->note)
        record_put_line(record, "Note", status_of(row)->note);
    record_end(record);
}
