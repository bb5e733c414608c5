#include "cli/step/tally.h"

#include <string.h>
#include <sys/wait.h>

#include "common/message.h"

enum {
    SIGNALLED = 128
};

int exit_code_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? SIGNALLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

struct tally tally_new(uint32_t tasks)
{
    return (struct tally){ .tasks = xcalloc(tasks, sizeof(struct task_end)), .usage = USAGE__INIT };
}

void tally_clear(struct tally *tally)
{
    free(take_pointer(&tally->tasks));
}

void tally_add(struct tally *tally, const TaskExit *exit)
{
    int code = exit_code_of(exit->wait_status);
    tally->tasks[exit->rank] =
        (struct task_end){ .has_ended = true, .wait_status = exit->wait_status };
    tally->ended++;
    tally->saw_death |= code > SIGNALLED && code < SIGNALLED + NSIG;
    if (code > exit_code_of(tally->worst))
        tally->worst = exit->wait_status;

    Usage *sum = &tally->usage;
    MESSAGE_SET(sum, cpu_ms, sum->cpu_ms + exit->usage->cpu_ms);
    MESSAGE_SET(sum, read_bytes, sum->read_bytes + exit->usage->read_bytes);
    MESSAGE_SET(sum, written_bytes, sum->written_bytes + exit->usage->written_bytes);
    if (exit->usage->peak_memory_bytes > sum->peak_memory_bytes)
        MESSAGE_SET(sum, peak_memory_bytes, exit->usage->peak_memory_bytes);
}

static bool claim(struct task_end *task, int wait_status)
{
    if (!task->has_ended || task->is_reported || task->wait_status != wait_status)
        return false;
    task->is_reported = true;
    return true;
}

/* "0-2,5": the node's tasks from this one on that ended as it did. The caller frees it. */
static char *claim_alike(struct tally *tally, const StepNode *node, size_t from)
{
    int wait_status = tally->tasks[node->ranks[from]].wait_status;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = from; i < node->n_ranks; i++) {
        size_t first = i;
        if (!claim(&tally->tasks[node->ranks[i]], wait_status))
            continue;
        while (i + 1 < node->n_ranks && node->ranks[i + 1] == node->ranks[i] + 1 &&
               claim(&tally->tasks[node->ranks[i + 1]], wait_status))
            i++;
        fprintf(stream, "%s%u", first > from ? "," : "", node->ranks[first]);
        if (i > first)
            fprintf(stream, "-%u", node->ranks[i]);
    }
    fclose(stream);
    return text;
}

void tally_report(struct tally *tally, const StepNode *node, const char *name,
                  struct writer *writer)
{
    for (size_t i = 0; i < node->n_ranks; i++) {
        const struct task_end *task = &tally->tasks[node->ranks[i]];
        int status = task->wait_status;
        if (!task->has_ended || task->is_reported || status == 0)
            continue;
        autofree char *ranks = claim_alike(tally, node, i);
        const char *noun = strpbrk(ranks, ",-") ? "tasks" : "task";
        if (WIFSIGNALED(status))
            writer_say(writer, "error: %s: %s %s: %s%s", name, noun, ranks,
                       strsignal(WTERMSIG(status)), WCOREDUMP(status) ? " (core dumped)" : "");
        else
            writer_say(writer, "error: %s: %s %s: Exited with exit code %d", name, noun, ranks,
                       WEXITSTATUS(status));
    }
}
