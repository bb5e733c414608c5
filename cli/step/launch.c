#include "cli/step/launch.h"

#include "cli/step/multi_prog.h"
#include "cli/step/terminal.h"
#include "cli/step/variables.h"

static bool is_sound(const StepLayout *layout, const JobStatus *status)
{
    size_t tasks = 0;
    for (size_t i = 0; i < layout->n_nodes; i++) {
        const StepNode *node = layout->nodes[i];
        if (node->share >= status->n_shares)
            return false;
        for (size_t j = 0; j < node->n_ranks; j++)
            if (node->ranks[j] >= layout->tasks)
                return false;
        tasks += node->n_ranks;
    }
    return tasks > 0 && tasks == layout->tasks;
}

static int assign_commands(struct launch *launch, struct error *err)
{
    const JobContext *context = launch->plan->context;
    uint32_t tasks = launch->layout->tasks;
    launch->commands = xcalloc(tasks, sizeof *launch->commands);
    if (multi_prog_parse(launch->plan->multi_prog, context->arguments[0], launch->commands, tasks,
                         err) < 0)
        return -err->code;
    for (uint32_t rank = 0; rank < tasks; rank++)
        for (size_t i = 1; i < context->n_arguments; i++)
            words_add(&launch->commands[rank], context->arguments[i]);
    return 0;
}

int launch_prepare(const struct step_plan *plan, const Allocation *allocation, StepLayout *layout,
                   struct launch *out, struct error *err)
{
    *out = (struct launch){ .plan = plan, .layout = layout };
    if (!is_sound(layout, allocation->job->status))
        return error_set(err, EBADMSG, "the job's agent laid the step out wrongly");
    if (plan->multi_prog && assign_commands(out, err) < 0)
        return -err->code;
    variables_describe_step(plan, allocation, layout);
    return streams_open(&plan->streams, allocation->job, layout, plan->work_dir, &out->streams,
                        err);
}

void launch_clear(struct launch *launch)
{
    for (uint32_t rank = 0; launch->commands && rank < launch->layout->tasks; rank++)
        words_clear(&launch->commands[rank]);
    free(take_pointer(&launch->commands));
    streams_clear(&launch->streams);
}

static Task describe_task(const struct launch *launch, uint32_t rank)
{
    const struct task_routes *routes = &launch->streams.tasks[rank];
    Task task = TASK__INIT;
    task.stdin_path = routes->streams[STDIN_FILENO].path;
    task.stdout_path = routes->streams[STDOUT_FILENO].path;
    task.stderr_path = routes->streams[STDERR_FILENO].path;
    MESSAGE_SET(&task, truncates, routes->truncates);
    if (launch->commands) {
        task.arguments = launch->commands[rank].items;
        task.n_arguments = launch->commands[rank].count;
    }
    return task;
}

void launch_send(const struct launch *launch, uint32_t node, struct link *agent)
{
    const struct step_plan *plan = launch->plan;
    const StepNode *place = launch->layout->nodes[node];
    autofree Task *tasks = xcalloc(place->n_ranks, sizeof *tasks);
    autofree Task **pointers = xcalloc(place->n_ranks, sizeof(Task *));
    for (size_t i = 0; i < place->n_ranks; i++) {
        tasks[i] = describe_task(launch, place->ranks[i]);
        pointers[i] = &tasks[i];
    }
    WindowSize size = plan->has_terminal ? terminal_size() : (WindowSize)WINDOW_SIZE__INIT;
    RunTasks run = RUN_TASKS__INIT;
    run.layout = launch->layout;
    run.node = node;
    run.tasks = pointers;
    run.n_tasks = place->n_ranks;
    run.context = plan->context;
    run.work_dir = (char *)plan->work_dir;
    run.binding = plan->binding;
    run.terminal = plan->has_terminal ? &size : NULL;
    MESSAGE_SET(&run, offers_mpi, plan->offers_mpi);
    ToAgent message = TO_AGENT__INIT;
    message.kind_case = TO_AGENT__KIND_RUN;
    message.run = &run;
    link_send(agent, &message);
}

bool launch_takes_input(const struct launch *launch, uint32_t node)
{
    const StepNode *place = launch->layout->nodes[node];
    for (size_t i = 0; i < place->n_ranks; i++)
        if (!launch->streams.tasks[place->ranks[i]].streams[STDIN_FILENO].path)
            return true;
    return false;
}

bool launch_shares_input(const struct launch *launch)
{
    uint32_t takers = 0;
    for (uint32_t rank = 0; rank < launch->layout->tasks; rank++)
        takers += !launch->streams.tasks[rank].streams[STDIN_FILENO].path;
    return takers > 1;
}
