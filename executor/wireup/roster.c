#include "executor/wireup/roster.h"

#include <sys/wait.h>

#include "common/memory.h"

struct member {
    uint32_t rank;
    unsigned programs; /* How many it has begun. */
    bool inside;
    bool exited;
    int wait_status;
};

struct roster {
    const struct outlet *outlet;
    struct member *members;
    size_t count;
    bool aborted;
};

struct roster *roster_new(const StepNode *node, const struct outlet *outlet)
{
    struct roster *roster = xcalloc(1, sizeof *roster);
    roster->outlet = outlet;
    roster->count = node->n_ranks;
    roster->members = xcalloc(node->n_ranks, sizeof *roster->members);
    for (size_t i = 0; i < node->n_ranks; i++)
        roster->members[i].rank = node->ranks[i];
    return roster;
}

void roster_free(struct roster *roster)
{
    free(roster->members);
    free(roster);
}

void roster_abort(struct roster *roster, uint32_t rank, int exit_code, const char *message)
{
    if (!roster->aborted)
        outlet_abort(roster->outlet, rank, exit_code, message);
    roster->aborted = true;
}

static struct member *find_member(struct roster *roster, uint32_t rank)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->members[i].rank == rank)
            return &roster->members[i];
    return NULL;
}

/* A step that is cut short has failed, even if the rank to blame thinks otherwise. */
static int failure_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status) ?: 1;
}

static void look_for_deserters(struct roster *roster)
{
    unsigned running_program = 0;
    for (size_t i = 0; i < roster->count; i++)
        if (roster->members[i].inside && roster->members[i].programs > running_program)
            running_program = roster->members[i].programs;
    for (size_t i = 0; i < roster->count; i++) {
        const struct member *member = &roster->members[i];
        if (member->exited && (member->inside || member->programs < running_program))
            roster_abort(roster, member->rank, failure_code(member->wait_status),
                         member->inside ? "it ended without calling MPI_Finalize"
                                        : "it ended without calling MPI_Init, where others wait");
    }
}

void roster_join(struct roster *roster, uint32_t rank)
{
    struct member *member = find_member(roster, rank);
    if (!member || member->inside)
        return;
    member->inside = true;
    member->programs++;
    look_for_deserters(roster);
}

void roster_leave(struct roster *roster, uint32_t rank)
{
    struct member *member = find_member(roster, rank);
    if (member)
        member->inside = false;
}

void roster_exit(struct roster *roster, uint32_t rank, int wait_status)
{
    struct member *member = find_member(roster, rank);
    if (!member)
        return;
    member->exited = true;
    member->wait_status = wait_status;
    look_for_deserters(roster);
}

bool roster_all_exited(const struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        if (!roster->members[i].exited)
            return false;
    return true;
}
