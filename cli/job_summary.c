#include "cli/job_summary.h"

#include <inttypes.h>
#include <stdarg.h>

#include "cli/words.h"
#include "common/job_files.h"
#include "common/text.h"
#include "common/units.h"

#define BY_DEFAULT "the partition's default"

PRINTF_LIKE(3) static void print_line(FILE *stream, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    autofree char *text = xvasprintf(format, arguments);
    va_end(arguments);
    autofree char *printable = text_printable(text);
    fprintf(stream, "  %-12s%s\n", label, printable);
}

static void print_nodes(FILE *stream, const JobRequest *request)
{
    if (request->max_nodes > request->min_nodes)
        print_line(stream, "Nodes", "%u to %u", request->min_nodes, request->max_nodes);
    else if (request->min_nodes)
        print_line(stream, "Nodes", "%u", request->min_nodes);
    else if (request->tasks > 1 || request->required_nodes || request->n_gres)
        print_line(stream, "Nodes", "as many as it needs");
    else
        print_line(stream, "Nodes", "1");
}

static void print_tasks(FILE *stream, const JobRequest *request)
{
    if (request->tasks && request->tasks_per_node)
        print_line(stream, "Tasks", "%u, at most %u on a node", request->tasks,
                   request->tasks_per_node);
    else if (request->tasks)
        print_line(stream, "Tasks", "%u", request->tasks);
    else if (request->tasks_per_gpu)
        print_line(stream, "Tasks", "%u for each GPU", request->tasks_per_gpu);
    else
        print_line(stream, "Tasks", "%u on each node", request->tasks_per_node ?: 1);
}

static void print_cpus(FILE *stream, const JobRequest *request)
{
    print_line(stream, request->one_thread_per_core ? "Cores" : "CPUs", "%u for each %s%s",
               request->cpus_per_gpu ?: request->cpus_per_task ?: 1,
               request->cpus_per_gpu ? "GPU" : "task",
               request->exclusive ? ", on nodes that it has to itself" : "");
    if (request->min_cpus_per_node)
        print_line(stream, "", "and at least %u on each node", request->min_cpus_per_node);
}

static void print_memory(FILE *stream, const JobRequest *request)
{
    if (request->memory_per_cpu_mib)
        print_line(stream, "Memory", "%s for each CPU",
                   format_size(request->memory_per_cpu_mib).text);
    else if (request->memory_per_gpu_mib)
        print_line(stream, "Memory", "%s for each GPU",
                   format_size(request->memory_per_gpu_mib).text);
    else if (request->memory_per_node_mib)
        print_line(stream, "Memory", "%s on each node",
                   format_size(request->memory_per_node_mib).text);
    else
        print_line(stream, "Memory",
                   request->has_memory_per_node_mib ? "all of each node's" : BY_DEFAULT);
}

static void print_gres(FILE *stream, const GresRequest *want)
{
    static const char *const scopes[] = {
        [GRES_REQUEST__PER__NODE] = "on each node",
        [GRES_REQUEST__PER__JOB] = "in all",
        [GRES_REQUEST__PER__TASK] = "for each task",
    };
    print_line(stream, "Devices", "%" PRIu64 " %s%s%s %s", want->count, want->name,
               want->type ? ":" : "", want->type ?: "", scopes[want->per]);
}

static void print_time(FILE *stream, const JobRequest *request)
{
    if (request->time_limit_s)
        print_line(stream, "Time", "%s", format_duration_long(request->time_limit_s).text);
    else
        print_line(stream, "Time", request->has_time_limit_s ? "no limit" : BY_DEFAULT);
}

static void print_files(FILE *stream, const JobRequest *request)
{
    print_line(stream, "Folder", "%s", request->work_dir);
    if (request->interactive)
        return;
    if (request->stdin_pattern)
        print_line(stream, "Input", "%s", request->stdin_pattern);
    print_line(stream, "Output", "%s", job_stdout_pattern(request));
    print_line(stream, "Errors", "%s", request->stderr_pattern ?: "with the output");
}

void job_summary_print(FILE *stream, const JobRequest *request)
{
    autofree char *partitions = join_with_commas(request->partitions, request->n_partitions);
    print_line(stream, "Name", "%s", request->name);
    print_line(stream, "Partition", "%s", request->n_partitions ? partitions : "the default");
    if (request->array_throttle)
        print_line(stream, "Array", "%s, %u at a time", request->array_tasks,
                   request->array_throttle);
    else if (request->array_tasks)
        print_line(stream, "Array", "%s", request->array_tasks);
    print_nodes(stream, request);
    print_tasks(stream, request);
    print_cpus(stream, request);
    print_memory(stream, request);
    for (size_t i = 0; i < request->n_gres; i++)
        print_gres(stream, request->gres[i]);
    print_time(stream, request);
    print_files(stream, request);
}
