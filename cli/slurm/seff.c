/* seff: says how much of its CPUs and memory a job has used. */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/job_list.h"
#include "cli/slurm/job_text.h"
#include "common/job_state.h"
#include "common/text.h"

static const struct option_row options[] = {
    { .name = "debug",
      .letter = 'd',
      .lacking = "sacct --json has the figures as they are stored" },
    { 0 },
};

static const struct command command = {
    .usage = "JOB...\nSays how much of its CPUs and memory each job, such as 7 or 7_3, has used.",
    .groups = (const struct option_group[]){ { options, NULL }, { 0 } },
    .takes_operands = true,
};

static struct unit_text format_bytes(double bytes)
{
    struct unit_text out;
    const char *letter = bytes > 0 ? "KMGTPE" : "M";
    double count = bytes / 1024;
    for (; count >= 1024 && letter[1]; letter++)
        count /= 1024;
    snprintf(out.text, sizeof out.text, "%.2f %cB", count, *letter);
    return out;
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static void print_identity(const struct job_row *row)
{
    const JobInfo *job = row->job;
    struct cell cell = { 0 };
    printf("Job ID: %u\n", job->status->id);
    if (row->is_task || row->tasks)
        printf("Array Job ID: %s\n", job_text_id(row, &cell));
    cell_format(&cell, "%s/%s", job->submission->user, job->submission->group);
    autofree char *owner = text_printable(cell.owned);
    printf("Cluster: %s\nUser/Group: %s\n", row->cluster, owner);
    printf("State: %s", job_account_state(job)->name);
    if (job_state_is_final(job->status->state))
        printf(" (exit code %d)", WEXITSTATUS(job->status->wait_status));
    struct job_totals totals = job_totals(job);
    if (totals.cpus <= 1)
        printf("\nCores: %" PRIu64 "\n", totals.cpus);
    else
        printf("\nNodes: %" PRIu64 "\nCores per node: %" PRIu64 "\n", totals.nodes,
               totals.cpus / (totals.nodes ?: 1));
    cell_clear(&cell);
}

static void print_cpu(const struct job_row *row)
{
    const JobStatus *status = row->job->status;
    uint64_t cpus = job_totals(row->job).cpus;
    double held_ms = (double)job_elapsed_ms(status, row->now) * (double)cpus;
    printf("CPU Utilized: %s\n", format_duration_long((uint64_t)status->cpu_ms / 1000).text);
    printf("CPU Efficiency: %.2f%% of %s core-walltime\n", percent((double)status->cpu_ms, held_ms),
           format_duration_long(job_seconds_used(row) * cpus).text);
    printf("Job Wall-clock time: %s\n", format_duration_long(job_seconds_used(row)).text);
}

/* Only the peak of the fullest node is known, so it stands for each. */
static void print_memory(const JobInfo *job)
{
    struct job_totals totals = job_totals(job);
    double used = (double)job->status->peak_memory_bytes * (double)totals.nodes;
    double held = (double)totals.memory_mib * (1 << 20);
    uint64_t parts = job->has_memory_per_cpu_mib ? totals.cpus : totals.nodes;
    printf("Memory Utilized: %s%s\n", format_bytes(used).text,
           totals.nodes > 1 ? " (estimated maximum)" : "");
    printf("Memory Efficiency: %.2f%% of %s (%s/%s)\n", percent(used, held),
           format_bytes(held).text, format_bytes(held / (double)(parts ?: 1)).text,
           job->has_memory_per_cpu_mib ? "core" : "node");
}

static void print_job(const struct job_row *row)
{
    print_identity(row);
    if (!job_start_ms(row->job)) {
        printf("Efficiency not available for jobs in the %s state.\n",
               job_account_state(row->job)->name);
        return;
    }
    print_cpu(row);
    print_memory(row->job);
    if (!job_state_is_final(row->job->status->state))
        puts("WARNING: The job has not ended. Its use is known only up to its last checkpoint.");
}

static int run(int argc, char **argv, struct error *err)
{
    static struct invocation invocation;
    cleanup_with(job_filter_clear) struct job_filter filter = { .scope =
                                                                    LIST_JOBS__SCOPE__HISTORY };
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    if (command_start(&command, argc, argv, &invocation, err) < 0 ||
        job_ids_parse(&invocation.line.operands, &filter.ids, err) < 0)
        return -err->code;
    if (filter.ids.count == 0)
        return error_set(err, EINVAL, "name a job, as in \"seff 7\"");
    if (job_list_load(&filter, &jobs, err) < 0)
        return -err->code;
    if (jobs.count == 0)
        return error_set(err, ENOENT, "Job not found");
    qsort(jobs.rows, jobs.count, sizeof *jobs.rows, job_row_compare);
    for (size_t i = 0; i < jobs.count; i++) {
        if (i > 0)
            putchar('\n');
        print_job(&jobs.rows[i]);
    }
    return 0;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
