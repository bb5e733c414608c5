#include "executor/agent/step.h"

#include <signal.h>
#include <sys/ioctl.h>

#include "executor/agent/input.h"
#include "executor/agent/job.h"
#include "executor/agent/mpi.h"
#include "executor/agent/output.h"
#include "executor/agent/task.h"

enum {
    BYTES_PER_BLOCK = 512,
    LINGER_S = 2,
};

struct process {
    pid_t pid; /* Also that of its process group. 0 if it was never started, or that is gone. */
    bool has_exited;
    struct output *outputs[2]; /* Either may be NULL. */
};

struct step {
    const struct caller *caller;
    RunTasks *run;
    const StepNode *node;
    struct process *processes; /* One for each of the node's ranks. */
    size_t running;
    struct event *linger; /* Only while all tasks have exited and their output is still open. */
    struct input *input;
    struct mpi *mpi; /* May be NULL. */
    int terminal_fd; /* The master side, or -1. */
};

static void on_output_ended(struct step *step);

static int check_run(const RunTasks *run, const Lodging *lodging, struct error *err)
{
    const StepLayout *layout = run->layout;
    bool is_sound = run->node < layout->n_nodes &&
                    layout->nodes[run->node]->share == lodging->share && run->n_tasks > 0 &&
                    run->n_tasks == layout->nodes[run->node]->n_ranks;
    for (size_t i = 0; i < layout->n_nodes; i++)
        is_sound &= layout->nodes[i]->share < lodging->allocation->job->status->n_shares;
    for (size_t i = 0; i < run->n_tasks; i++)
        is_sound &= run->tasks[i]->n_arguments + run->context->n_arguments > 0;
    return is_sound ? 0 : error_set(err, EINVAL, "the step's tasks do not match its layout");
}

static int start_process(struct step *step, const struct task_launch *launch, struct error *err)
{
    struct task_ends ends;
    pid_t pid = task_start(launch, &ends, err);
    if (pid < 0)
        return pid;
    struct process *process = &step->processes[launch->index];
    process->pid = pid;
    step->running++;
    if (ends.terminal_fd >= 0)
        step->terminal_fd = ends.terminal_fd;
    if (ends.fds[STDIN_FILENO] >= 0)
        input_add_reader(step->input, ends.fds[STDIN_FILENO]);
    for (unsigned stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (ends.fds[stream] >= 0)
            process->outputs[stream - 1] =
                output_new(step->caller, step->node->ranks[launch->index], stream, ends.fds[stream],
                           on_output_ended);
    return 0;
}

static int start_processes(struct step *step, const Lodging *lodging, struct error *err)
{
    struct binding_plan *plan = NULL;
    if (binding_plan_new(lodging, step->run, &plan, err) < 0)
        return -err->code;
    int result = 0;
    if (step->run->offers_mpi)
        result = mpi_offer(step->caller, lodging, step->run, &step->mpi, err);
    struct task_launch launch = {
        .lodging = lodging, .run = step->run, .plan = plan, .mpi = step->mpi
    };
    for (; result == 0 && launch.index < step->run->n_tasks; launch.index++)
        result = start_process(step, &launch, err);
    binding_plan_free(plan);
    return result;
}

int step_start(struct caller *caller, RunTasks *run, struct error *err)
{
    automessage RunTasks *taken = run;
    automessage Lodging *lodging = job_read_lodging(err);
    if (!lodging || check_run(run, lodging, err) < 0)
        return -err->code;
    struct step *step = xcalloc(1, sizeof *step);
    *step = (struct step){
        .caller = caller,
        .run = take_pointer(&taken),
        .node = run->layout->nodes[run->node],
        .processes = xcalloc(run->n_tasks, sizeof *step->processes),
        .input = input_new(caller, run->layout->n_nodes > 1),
        .terminal_fd = -1,
    };
    if (start_processes(step, lodging, err) < 0) {
        step_free(step);
        return error_prefix(err, "node %s",
                            lodging->allocation->job->status->shares[lodging->share]->node);
    }
    caller->step = step;
    return 0;
}

/* Once a task's group is empty its number may be given out again, and then leads another's. */
static bool has_group(const struct process *process)
{
    return process->pid &&
           (!process->has_exited || (killpg(process->pid, 0) == 0 && kill(process->pid, 0) < 0));
}

static void forget_empty_groups(struct step *step)
{
    for (size_t i = 0; i < step->run->n_tasks; i++)
        if (!has_group(&step->processes[i]))
            step->processes[i].pid = 0;
}

void step_signal(const struct step *step, int signal)
{
    for (size_t i = 0; step_is_running(step) && i < step->run->n_tasks; i++)
        if (has_group(&step->processes[i]))
            killpg(step->processes[i].pid, signal);
}

void step_hang_up(const struct step *step)
{
    if (step->terminal_fd >= 0 && !step->processes[0].has_exited)
        killpg(step->processes[0].pid, SIGHUP);
}

static void flush_outputs(const struct process *process)
{
    output_flush(process->outputs[0]);
    output_flush(process->outputs[1]);
}

/* Whatever the tasks left running ends with them, unless it has left their process groups. */
static void dismantle(struct step *step, bool flushes)
{
    step_signal(step, SIGKILL);
    step->running = 0;
    if (step->linger)
        event_free(take_pointer(&step->linger));
    for (struct process *process = step->processes; process < step->processes + step->run->n_tasks;
         process++) {
        if (flushes)
            flush_outputs(process);
        output_free(take_pointer(&process->outputs[0]));
        output_free(take_pointer(&process->outputs[1]));
    }
    input_free(take_pointer(&step->input));
    cleanup_fd(&step->terminal_fd);
}

void step_free(struct step *step)
{
    if (!step)
        return;
    dismantle(step, false);
    mpi_free(step->mpi);
    message_free(step->run);
    free(step->processes);
    free(step);
}

uint32_t step_id(const struct step *step)
{
    return step->run->layout->id;
}

void step_report_usage(const struct step *step, const struct census *census, Survey *survey)
{
    for (size_t i = 0; i < step->run->n_tasks; i++) {
        if (step->processes[i].has_exited)
            continue;
        TaskUsage *usage = census_report(census, step->processes[i].pid, survey);
        MESSAGE_SET(usage, step, step_id(step));
        usage->rank = step->node->ranks[i];
    }
}

bool step_is_running(const struct step *step)
{
    return step->running > 0 || step->linger;
}

static void finish(struct step *step)
{
    dismantle(step, true);
    if (step->mpi && mpi_take_over_done(step->mpi))
        return;
    mpi_free(take_pointer(&step->mpi));
    caller_send(step->caller, DONE, done, true);
}

static bool has_open_output(const struct step *step)
{
    for (size_t i = 0; i < step->run->n_tasks; i++)
        if (output_is_open(step->processes[i].outputs[0]) ||
            output_is_open(step->processes[i].outputs[1]))
            return true;
    return false;
}

static void on_output_ended(struct step *step)
{
    if (step->linger && !has_open_output(step))
        finish(step);
}

static void on_lingered(evutil_socket_t fd, short events, void *step)
{
    finish(step);
}

/* A filter that a task started, as in `exec > >(tee log)`, may have yet to pass its output on. */
static void finish_after_output(struct step *step)
{
    step->linger = evtimer_new(step->caller->loop, on_lingered, step);
    evtimer_add(step->linger, &(struct timeval){ .tv_sec = LINGER_S });
    if (step->terminal_fd >= 0 || !has_open_output(step))
        finish(step);
}

static Usage usage_from(const struct rusage *kernel)
{
    struct timeval cpu;
    timeradd(&kernel->ru_utime, &kernel->ru_stime, &cpu);
    Usage usage = USAGE__INIT;
    MESSAGE_SET(&usage, cpu_ms, cpu.tv_sec * 1000 + cpu.tv_usec / 1000);
    MESSAGE_SET(&usage, peak_memory_bytes, (uint64_t)kernel->ru_maxrss << 10);
    MESSAGE_SET(&usage, read_bytes, (uint64_t)kernel->ru_inblock * BYTES_PER_BLOCK);
    MESSAGE_SET(&usage, written_bytes, (uint64_t)kernel->ru_oublock * BYTES_PER_BLOCK);
    return usage;
}

bool step_reap(struct step *step, pid_t pid, int wait_status, const struct rusage *kernel)
{
    size_t index = 0;
    while (index < step->run->n_tasks &&
           (step->processes[index].pid != pid || step->processes[index].has_exited))
        index++;
    if (index == step->run->n_tasks) {
        forget_empty_groups(step); /* What tasks leave behind ends as the agent's child. */
        return false;
    }
    step->processes[index].has_exited = true;
    if (!has_group(&step->processes[index]))
        step->processes[index].pid = 0;
    flush_outputs(&step->processes[index]);
    Usage usage = usage_from(kernel);
    TaskExit task_exit = TASK_EXIT__INIT;
    task_exit.rank = step->node->ranks[index];
    task_exit.wait_status = wait_status;
    task_exit.usage = &usage;
    caller_send(step->caller, EXIT, exit, &task_exit);
    if (step->mpi)
        mpi_note_exit(step->mpi, &task_exit);

    if (--step->running == 0)
        finish_after_output(step);
    return true;
}

void step_feed(struct step *step, ProtobufCBinaryData input)
{
    if (step->input)
        input_feed(step->input, input);
}

void step_resume_output(struct step *step)
{
    for (size_t i = 0; i < step->run->n_tasks; i++) {
        output_resume(step->processes[i].outputs[0]);
        output_resume(step->processes[i].outputs[1]);
    }
}

void step_resize(const struct step *step, const WindowSize *size)
{
    if (step->terminal_fd >= 0)
        ioctl(step->terminal_fd, TIOCSWINSZ,
              &(struct winsize){ (uint16_t)size->rows, (uint16_t)size->columns, 0, 0 });
}

void step_deliver(struct step *step, const Exchange *gathered)
{
    if (step->mpi)
        mpi_deliver(step->mpi, gathered);
}
