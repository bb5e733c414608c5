#include "cli/step/step.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/step/crew.h"
#include "cli/step/loop.h"
#include "cli/step/tally.h"
#include "cli/step/terminal.h"
#include "common/clock.h"
#include "common/hostlist.h"

enum {
    BACKLOG_BYTES = 2 << 20,
    /* Tasks that are ending get more, since the news of their exits comes behind their output. */
    FINAL_BACKLOG_BYTES = 64 << 20,
    GRACE_S = 5,           /* From a signal that should end the tasks to SIGKILL. */
    AGENT_PATIENCE_S = 3,  /* For an answer that takes an agent no time. */
    REPORT_DELAY_MS = 200, /* Tasks that fail together share a line. */
    KEEPER_PID = 1,
};

enum clock {
    ROOM_CLOCK,
    LIMIT_CLOCK,
    STRAGGLER_CLOCK,
    GRACE_CLOCK,
    AGENT_CLOCK,
    CLOCKS
};

struct step {
    struct event_base *loop;
    struct writer *writer;
    struct lease *lease;
    const struct step_plan *plan;
    struct crew *crew;
    struct countdown *clocks[CLOCKS];
    struct event *report;

    StepLayout *layout; /* NULL until the tasks are started. */
    struct launch launch;
    struct tally tally;
    struct words names; /* Of the layout's nodes. */
    int64_t start_time;

    bool has_waited;
    bool was_warned;
    bool is_ending;      /* The tasks were told to end. */
    bool is_interrupted; /* The user wants out, even if output is lost. */
    bool had_ctrl_c;
    bool has_lost_output;
    bool is_given_up;
    bool is_aborted;    /* One task has brought the others down. */
    int imposed_status; /* A wait status that counts if it is aborted, or no task failed. */
    char *loss;         /* How an agent was lost. */
};

#define REMARK(step, ...)                                                                          \
    ((step)->plan->is_quiet ? (void)0 : writer_say((step)->writer, __VA_ARGS__))

static void start_clock(struct step *step, enum clock clock, unsigned seconds,
                        void (*expired)(void *step))
{
    if (seconds > 0 && !step->clocks[clock])
        step->clocks[clock] = countdown_new(step->loop, seconds, expired, step);
}

static void stop_clocks(struct step *step)
{
    for (int clock = 0; clock < CLOCKS; clock++)
        countdown_free(take_pointer(&step->clocks[clock]));
}

static void impose(struct step *step, int wait_status)
{
    step->imposed_status = step->imposed_status ?: wait_status;
}

static void give_up(void *owner)
{
    struct step *step = owner;
    impose(step, W_EXITCODE(0, SIGKILL));
    step->is_given_up = true;
}

static void kill_tasks(void *owner)
{
    struct step *step = owner;
    step->is_ending = true;
    crew_signal(step->crew, SIGKILL);
    start_clock(step, AGENT_CLOCK, AGENT_PATIENCE_S, give_up);
}

static void end_tasks(struct step *step, int signal)
{
    if (step->clocks[GRACE_CLOCK])
        return;
    step->is_ending = true;
    crew_signal(step->crew, signal);
    start_clock(step, GRACE_CLOCK, GRACE_S, kill_tasks);
}

static void report_node(void *owner, uint32_t node)
{
    struct step *step = owner;
    if (!step->has_lost_output)
        tally_report(&step->tally, step->layout->nodes[node], step->names.items[node],
                     step->writer);
}

static void report_failures(evutil_socket_t fd, short events, void *owner)
{
    const struct step *step = owner;
    for (uint32_t node = 0; node < step->layout->n_nodes; node++)
        report_node(owner, node);
}

static void terminate(struct step *step)
{
    report_failures(-1, 0, step);
    REMARK(step, "Terminating StepId=%u.%u", lease_job_id(step->lease), step->layout->id);
    end_tasks(step, step->plan->has_terminal ? SIGHUP : SIGTERM);
}

static void on_time_limit(void *owner)
{
    struct step *step = owner;
    writer_say(step->writer, "error: the step has reached its time limit");
    impose(step, W_EXITCODE(0, SIGTERM));
    terminate(step);
}

static void on_stragglers(void *owner)
{
    struct step *step = owner;
    REMARK(step, "First task exited %us ago", step->plan->straggler_wait_s);
    terminate(step);
}

static void on_task_ended(void *owner, const TaskExit *exit)
{
    struct step *step = owner;
    tally_add(&step->tally, exit);
    if (step->tally.ended == step->layout->tasks)
        return;
    if (exit->wait_status && step->plan->kills_on_bad_exit && !step->is_ending) {
        step->is_aborted = true;
        step->imposed_status = exit->wait_status;
        terminate(step);
    }
    struct timeval delay = timeval_from_ms(REPORT_DELAY_MS);
    if (exit->wait_status && !evtimer_pending(step->report, NULL))
        evtimer_add(step->report, &delay);
    start_clock(step, STRAGGLER_CLOCK, step->plan->straggler_wait_s, on_stragglers);
}

static void on_aborted(void *owner, const Abort *abort)
{
    struct step *step = owner;
    if (step->is_ending)
        return;
    writer_say(step->writer, "error: task %u: %s", abort->rank, abort->message);
    step->is_aborted = true;
    step->imposed_status = W_EXITCODE(abort->exit_code & UINT8_MAX, 0);
    kill_tasks(step);
}

static void on_failed(void *owner, const char *why, bool is_lost)
{
    struct step *step = owner;
    if (is_lost)
        step->loss = step->loss ?: xstrdup(why);
    else if (!step->layout)
        writer_say(step->writer, "error: Unable to create step for job %u: %s",
                   lease_job_id(step->lease), why);
    else
        writer_say(step->writer, "error: %s", why);
    impose(step, W_EXITCODE(EXIT_FAILURE, 0));
    if (!step->layout)
        give_up(step);
    else
        end_tasks(step, is_lost ? SIGTERM : SIGKILL);
}

static void on_no_room(void *owner)
{
    on_failed(owner, "other steps hold what it needs", false);
}

static void on_waiting(void *owner, const char *why)
{
    struct step *step = owner;
    if (step->layout) {
        if (!step->was_warned && launch_shares_input(&step->launch))
            REMARK(step, "warning: %s", why);
        step->was_warned = true;
        return;
    }
    REMARK(step, "Job %u step creation temporarily disabled, retrying (%s)",
           lease_job_id(step->lease), why);
    step->has_waited = true;
    start_clock(step, ROOM_CLOCK, step->plan->patience_s, on_no_room);
}

static int start_tasks(struct step *step, StepLayout *layout, struct error *err)
{
    if (lease_locate(step->lease, layout, err) < 0)
        return -err->code;
    const Allocation *allocation = lease_allocation(step->lease);
    if (launch_prepare(step->plan, allocation, layout, &step->launch, err) < 0 ||
        crew_launch(step->crew, &step->launch, err) < 0)
        return -err->code;
    for (size_t i = 0; i < layout->n_nodes; i++)
        words_add(&step->names, allocation->job->status->shares[layout->nodes[i]->share]->node);
    return 0;
}

static void on_laid_out(void *owner, const StepLayout *borrowed)
{
    struct step *step = owner;
    if (step->is_given_up)
        return;
    automessage StepLayout *layout = message_copy(borrowed);
    struct error err;
    if (start_tasks(step, layout, &err) < 0) {
        launch_clear(&step->launch);
        on_failed(step, err.message, false);
        return;
    }
    step->layout = take_pointer(&layout);
    step->tally = tally_new(borrowed->tasks);
    step->start_time = wall_clock_ms();
    countdown_free(take_pointer(&step->clocks[ROOM_CLOCK]));
    start_clock(step, LIMIT_CLOCK, step->plan->time_limit_s, on_time_limit);

    uint32_t job = lease_job_id(step->lease);
    if (step->has_waited)
        REMARK(step, "Step created for StepId=%u.%u", job, borrowed->id);
    for (size_t i = 0; step->plan->is_verbose && i < borrowed->n_nodes; i++)
        writer_say(step->writer, "launching StepId=%u.%u on host %s, %zu tasks on %zu CPUs", job,
                   borrowed->id, step->names.items[i], borrowed->nodes[i]->n_ranks,
                   borrowed->nodes[i]->n_cpus);
}

static void interrupt(struct step *step, int signal)
{
    step->is_interrupted = true;
    if (!step->layout || lease_is_frozen(step->lease)) {
        impose(step, W_EXITCODE(0, signal));
        give_up(step);
    } else if (step->plan->has_terminal) {
        end_tasks(step, SIGHUP); /* A shell at a terminal ignores the others. */
    } else if (signal == SIGINT && step->had_ctrl_c) {
        kill_tasks(step);
    } else {
        crew_signal(step->crew, signal);
    }
    step->had_ctrl_c |= signal == SIGINT;
}

static void on_signal(void *owner, const struct signalfd_siginfo *info)
{
    struct step *step = owner;
    int signal = (int)info->ssi_signo;
    bool tasks_have_it = lease_is_inside(step->lease) && info->ssi_pid == KEEPER_PID;
    if (signal == SIGTSTP) {
        terminal_restore();
        stop_self();
    } else if (signal == SIGWINCH || signal == SIGCONT) {
        if (signal == SIGCONT && terminal_is_raw())
            terminal_make_raw(); /* The shell has set its own modes meanwhile. */
        if (step->plan->has_terminal)
            crew_resize(step->crew, terminal_size());
    } else if (tasks_have_it && (step->layout || signal != SIGTERM)) {
        return;
    } else if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM) {
        crew_signal(step->crew, signal);
    } else {
        interrupt(step, signal);
    }
}

/* The tasks fare as they would have, had they written to the closed pipe themselves. */
static void check_output(struct step *step)
{
    int failure = step->has_lost_output ? 0 : writer_failure(step->writer);
    if (!failure)
        return;
    step->has_lost_output = true;
    if (failure != EPIPE) {
        writer_say(step->writer, "error: cannot write the output: %s", strerror(failure));
        impose(step, W_EXITCODE(EXIT_FAILURE, 0));
    }
    end_tasks(step, failure == EPIPE ? SIGPIPE : SIGTERM);
}

static void follow_circumstances(struct step *step)
{
    bool is_frozen = lease_is_frozen(step->lease);
    if (step->plan->has_terminal && step->layout && !is_frozen && !terminal_is_raw())
        terminal_make_raw();
    if (lease_has_ended(step->lease)) {
        step->is_ending = true;
        start_clock(step, AGENT_CLOCK, AGENT_PATIENCE_S, give_up);
    }
    check_output(step);

    bool is_final = step->is_ending || step->is_interrupted;
    bool is_choked = writer_exceeds(step->writer, is_final ? FINAL_BACKLOG_BYTES : BACKLOG_BYTES);
    crew_pause(step->crew, is_choked);
    for (int clock = 0; clock < CLOCKS; clock++)
        countdown_pause(step->clocks[clock], is_frozen);
    countdown_pause(step->clocks[AGENT_CLOCK], (is_choked || is_frozen) && !step->is_interrupted);
}

static int final_status(const struct step *step)
{
    return step->is_aborted || !step->tally.worst ? step->imposed_status : step->tally.worst;
}

static void stop_waiting(void *owner)
{
    ((struct step *)owner)->is_given_up = true;
}

static void close_step(struct step *step)
{
    if (!step->layout) {
        crew_close(step->crew, NULL);
        return;
    }
    autofree char *nodes = hostlist_compress((const char **)step->names.items, step->names.count);
    StepRecord record = STEP_RECORD__INIT;
    record.id = step->layout->id;
    record.name = (char *)step->plan->name;
    record.nodes = nodes;
    record.tasks = step->layout->tasks;
    for (size_t i = 0; i < step->layout->n_nodes; i++)
        record.cpus += (uint32_t)step->layout->nodes[i]->n_cpus;
    record.start_time = step->start_time;
    record.end_time = wall_clock_ms();
    record.wait_status = final_status(step);
    record.usage = &step->tally.usage;
    crew_close(step->crew, &record);

    /* The next step, or the job's end, must find this one closed. A release follows it in order. */
    if (lease_is_own(step->lease))
        return;
    start_clock(step, AGENT_CLOCK, AGENT_PATIENCE_S, stop_waiting);
    while (!crew_is_closed(step->crew) && !step->is_given_up)
        loop_turn(step->loop);
}

/* Releases the job, and tells the user if it was its end that ended the step. */
static void part_from_job(struct step *step)
{
    bool was_ending = lease_is_ending(step->lease);
    bool is_unexplained = step->tally.saw_death && !step->is_ending && !step->is_interrupted;
    if (!step->layout && step->is_interrupted)
        lease_abandon(step->lease);
    else
        lease_release(step->lease, crew_head(step->crew), step->layout != NULL, final_status(step));
    autofree char *verdict = NULL;
    if (was_ending || step->loss || (is_unexplained && lease_is_own(step->lease)))
        verdict = lease_await_verdict(step->lease);
    if (verdict || step->loss) {
        writer_say(step->writer, "error: %s", verdict ?: step->loss);
        step->is_aborted &= step->imposed_status != 0;
        impose(step, W_EXITCODE(EXIT_FAILURE, 0));
    }
}

static void attend(struct step *step)
{
    while (!step->is_given_up && (!step->layout || crew_is_busy(step->crew))) {
        follow_circumstances(step);
        loop_turn(step->loop);
    }
    stop_clocks(step);
    close_step(step);
    stop_clocks(step);
    part_from_job(step);
    writer_flush(step->writer, &step->is_interrupted);
    check_output(step);
    writer_flush(step->writer, &step->is_interrupted);
    terminal_restore();
}

int step_run(struct event_base *loop, struct writer *writer, struct lease *lease,
             const struct step_plan *plan)
{
    static const int signals[] = { SIGALRM, SIGCONT, SIGHUP,  SIGINT,   SIGQUIT, SIGTERM,
                                   SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH, 0 };
    static const struct crew_handlers handlers = {
        .waiting = on_waiting,
        .laid_out = on_laid_out,
        .task_ended = on_task_ended,
        .node_ended = report_node,
        .aborted = on_aborted,
        .failed = on_failed,
    };
    struct step step = { .loop = loop, .writer = writer, .lease = lease, .plan = plan };
    struct error err;
    StepRequest request = *plan->request;
    request.name = (char *)plan->name;
    step.crew = crew_new(loop, writer, lease, &request, &handlers, &step, &err);
    if (!step.crew) {
        on_failed(&step, err.message, false);
        lease_abandon(lease);
        writer_flush(writer, &(bool){ true });
        return EXIT_FAILURE;
    }
    struct signal_watch *watch = signal_watch_new(loop, signals, on_signal, &step);
    step.report = evtimer_new(loop, report_failures, &step);
    attend(&step);

    stop_clocks(&step);
    event_free(step.report);
    signal_watch_free(watch);
    crew_free(step.crew);
    launch_clear(&step.launch);
    tally_clear(&step.tally);
    words_clear(&step.names);
    message_free(step.layout);
    free(step.loss);
    return exit_code_of(final_status(&step));
}
