#include "cli/step/crew.h"

#include <sys/wait.h>

#include "cli/step/hub.h"
#include "cli/step/input.h"
#include "cli/step/output.h"

/* The agent of one share. */
struct member {
    struct crew *crew;
    struct link *link;
    char *name;
    uint32_t node; /* In the layout, once it has tasks. */
    bool is_busy;
    bool takes_input;
    bool owes_receipt;
    uint32_t last_rank; /* Of its task that exited last, as is the next. */
    int last_status;
};

struct crew {
    struct event_base *loop;
    struct writer *writer;
    struct lease *lease;
    const struct crew_handlers *handlers;
    void *owner;

    struct member *members; /* By share. */
    size_t count;
    size_t busy;
    size_t receipts_owed;
    bool has_layout;
    bool is_paused;
    bool is_closed;

    const struct launch *launch; /* NULL until the tasks are started, and so are the next. */
    struct input *input;
    struct output *output;
    struct hub *hub;
};

#define TO_AGENT(KIND, field, value)                                                               \
    (&(ToAgent){ PROTOBUF_C_MESSAGE_INIT(&to_agent__descriptor),                                   \
                 TO_AGENT__KIND_##KIND,                                                            \
                 { .field = (value) } })

static void send_to_busy(struct crew *crew, const ToAgent *message)
{
    for (struct member *member = crew->members; member < crew->members + crew->count; member++)
        if (member->is_busy)
            link_send(member->link, message);
}

void crew_signal(struct crew *crew, int signal)
{
    send_to_busy(crew, TO_AGENT(SIGNAL, signal, (uint32_t)signal));
}

void crew_resize(struct crew *crew, WindowSize size)
{
    send_to_busy(crew, TO_AGENT(RESIZE, resize, &size));
}

static void send_input(void *owner, uint8_t *data, size_t size)
{
    struct crew *crew = owner;
    ProtobufCBinaryData bytes = { size, data };
    for (struct member *member = crew->members; member < crew->members + crew->count; member++) {
        if (member->is_busy && member->takes_input) {
            link_send(member->link, TO_AGENT(INPUT, input, bytes));
            member->owes_receipt = true;
            crew->receipts_owed++;
        }
    }
}

static void note_receipt(struct member *member)
{
    struct crew *crew = member->crew;
    if (member->owes_receipt && --crew->receipts_owed == 0 && crew->input)
        input_want(crew->input);
    member->owes_receipt = false;
}

static void send_gathered(void *owner, uint32_t node, const Exchange *exchange)
{
    const struct crew *crew = owner;
    const struct member *member = &crew->members[crew->launch->layout->nodes[node]->share];
    if (member->is_busy)
        link_send(member->link, TO_AGENT(GATHERED, gathered, (Exchange *)exchange));
}

static void retire(struct member *member)
{
    struct crew *crew = member->crew;
    if (!member->is_busy)
        return;
    member->is_busy = false;
    crew->busy--;
    note_receipt(member);
    const StepNode *node = crew->launch->layout->nodes[member->node];
    for (size_t i = 0; i < node->n_ranks; i++)
        output_end_task(crew->output, node->ranks[i]);
    crew->handlers->node_ended(crew->owner, member->node);
}

static void fail(struct member *member, const char *why, bool is_lost)
{
    retire(member);
    member->crew->handlers->failed(member->crew->owner, why, is_lost);
}

/* A node that is done has no MPI server left to notice that the others wait for it. */
static void look_for_deserters(const struct crew *crew)
{
    const StepLayout *layout = crew->launch->layout;
    for (uint32_t node = 0; node < layout->n_nodes; node++) {
        const struct member *member = &crew->members[layout->nodes[node]->share];
        if (member->is_busy || !hub_awaits(crew->hub, node))
            continue;
        int status = member->last_status;
        Abort notice = ABORT__INIT;
        notice.rank = member->last_rank;
        notice.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status) ?: 1;
        notice.message = (char *)"it ended without calling MPI_Init, where others wait";
        crew->handlers->aborted(crew->owner, &notice);
        return;
    }
}

static int take_report(struct member *member, FromAgent *message, struct error *err)
{
    struct crew *crew = member->crew;
    uint32_t tasks = crew->launch->layout->tasks;
    switch (message->kind_case) {
    case FROM_AGENT__KIND_OUTPUT: {
        Output *output = message->output;
        if (output->rank >= tasks || output->stream < 1 || output->stream > 2)
            return error_set(err, EBADMSG, "it sent output of no task");
        struct piece bytes = { take_pointer(&output->data.data), output->data.len };
        output_add(crew->output, output->rank, output->stream, bytes);
        return 0;
    }
    case FROM_AGENT__KIND_EXIT:
        if (message->exit->rank >= tasks)
            return error_set(err, EBADMSG, "it sent the exit of no task");
        output_end_task(crew->output, message->exit->rank);
        member->last_rank = message->exit->rank;
        member->last_status = message->exit->wait_status;
        crew->handlers->task_ended(crew->owner, message->exit);
        return 0;
    case FROM_AGENT__KIND_INPUT_TAKEN:
        note_receipt(member);
        return 0;
    case FROM_AGENT__KIND_CONTRIBUTION:
        if (hub_contribute(crew->hub, member->node, message->contribution, err) < 0)
            return -err->code;
        look_for_deserters(crew);
        return 0;
    case FROM_AGENT__KIND_ABORT:
        crew->handlers->aborted(crew->owner, message->abort);
        return 0;
    case FROM_AGENT__KIND_DONE:
        retire(member);
        look_for_deserters(crew);
        return 0;
    default:
        return error_set(err, EBADMSG, "it sent a message out of turn");
    }
}

static void on_message(void *owner, void *received)
{
    struct member *member = owner;
    struct crew *crew = member->crew;
    automessage FromAgent *message = received;
    struct error err;
    if (message->kind_case == FROM_AGENT__KIND_ERROR) {
        fail(member, message->error, false);
    } else if (message->kind_case == FROM_AGENT__KIND_CLOSED) {
        crew->is_closed = true;
    } else if (message->kind_case == FROM_AGENT__KIND_WAITING) {
        crew->handlers->waiting(crew->owner, message->waiting);
    } else if (message->kind_case == FROM_AGENT__KIND_LAYOUT && !crew->has_layout) {
        crew->has_layout = true;
        crew->handlers->laid_out(crew->owner, message->layout);
    } else if (member->is_busy && take_report(member, message, &err) < 0) {
        error_prefix(&err, "the agent on %s", member->name);
        fail(member, err.message, false);
    }
}

static void on_closed(void *owner, const char *why)
{
    struct member *member = owner;
    struct crew *crew = member->crew;
    link_free(take_pointer(&member->link));
    bool owes_layout =
        member == &crew->members[HEAD_SHARE] && !crew->has_layout && !crew->is_closed;
    if (member->is_busy || owes_layout) {
        autofree char *sentence = xasprintf("lost the job's agent on %s: %s", member->name, why);
        fail(member, sentence, true);
    }
}

static int call(struct crew *crew, uint32_t share, struct error *err)
{
    static const struct link_handlers handlers = {
        .incoming = &from_agent__descriptor,
        .received = on_message,
        .closed = on_closed,
    };
    if (share >= crew->count)
        return error_set(err, ESRCH, "the job has left its nodes");
    struct member *member = &crew->members[share];
    member->link = member->link ?: lease_call(crew->lease, share, &handlers, member, err);
    if (!member->link)
        return -err->code;
    free(member->name);
    member->crew = crew;
    member->name = xstrdup(lease_allocation(crew->lease)->job->status->shares[share]->node);
    return 0;
}

struct crew *crew_new(struct event_base *loop, struct writer *writer, struct lease *lease,
                      StepRequest *request, const struct crew_handlers *handlers, void *owner,
                      struct error *err)
{
    size_t shares = lease_allocation(lease)->job->status->n_shares;
    struct crew *crew = xcalloc(1, sizeof *crew);
    *crew = (struct crew){
        .loop = loop,
        .writer = writer,
        .lease = lease,
        .handlers = handlers,
        .owner = owner,
        .members = xcalloc(shares + 1, sizeof *crew->members),
        .count = shares,
    };
    if (call(crew, HEAD_SHARE, err) < 0) {
        crew_free(crew);
        return NULL;
    }
    link_send(crew->members[HEAD_SHARE].link, TO_AGENT(OPEN_STEP, open_step, request));
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    for (size_t i = 0; i < crew->count; i++) {
        link_free(crew->members[i].link);
        free(crew->members[i].name);
    }
    input_free(crew->input);
    output_free(crew->output);
    hub_free(crew->hub);
    free(crew->members);
    free(crew);
}

int crew_launch(struct crew *crew, const struct launch *launch, struct error *err)
{
    const StepLayout *layout = launch->layout;
    for (size_t node = 0; node < layout->n_nodes; node++)
        if (call(crew, layout->nodes[node]->share, err) < 0)
            return -err->code;
    for (uint32_t node = 0; node < layout->n_nodes; node++) {
        struct member *member = &crew->members[layout->nodes[node]->share];
        crew->busy += !member->is_busy;
        member->node = node;
        member->is_busy = true;
        member->takes_input = launch_takes_input(launch, node);
        launch_send(launch, node, member->link);
    }
    crew->launch = launch;
    crew->output = output_new(crew->writer, &launch->streams, &launch->plan->streams);
    crew->hub = hub_new((uint32_t)layout->n_nodes, send_gathered, crew);
    if (launch->streams.input_fd >= 0) {
        crew->input = input_new(crew->loop, launch->streams.input_fd, send_input, crew);
        input_want(crew->input);
    }
    return 0;
}

bool crew_is_busy(const struct crew *crew)
{
    return crew->busy > 0;
}

void crew_pause(struct crew *crew, bool paused)
{
    for (size_t i = 0; paused != crew->is_paused && i < crew->count; i++)
        if (crew->members[i].link)
            (paused ? link_pause : link_resume)(crew->members[i].link);
    crew->is_paused = paused;
}

void crew_close(struct crew *crew, StepRecord *record)
{
    input_free(take_pointer(&crew->input));
    crew_pause(crew, false);
    for (size_t i = 0; i < crew->count; i++) {
        retire(&crew->members[i]);
        if (i != HEAD_SHARE)
            link_free(take_pointer(&crew->members[i].link));
    }
    if (crew->members[HEAD_SHARE].link && record)
        link_send(crew->members[HEAD_SHARE].link, TO_AGENT(CLOSE_STEP, close_step, record));
    crew->is_closed = !record;
}

bool crew_is_closed(const struct crew *crew)
{
    return crew->is_closed || !crew->members[HEAD_SHARE].link;
}

struct link *const *crew_head(const struct crew *crew)
{
    return &crew->members[HEAD_SHARE].link;
}
