/* One attempt, as its executor sees it. It reports its own start and end to the scheduler. */
#pragma once

#include "executor/node/cgroups.h"
#include "executor/node/node.h"

struct attempt {
    AttemptId id;
    enum {
        FETCHING, /* Its image. */
        WAITING,  /* For attempt_start(). */
        KEPT,
        CLEARING, /* Its keeper is gone, but perhaps not its last process. */
        ENDED,
    } stage;
    uint64_t memory_mib;
    bool resumes, has_started, is_displaced;
    Finding *finding; /* While its keeper waits for the answer. */
    AttemptEnd *end;  /* From CLEARING on. */

    /* Its way out. */
    int64_t saving_since; /* When it was told to be examined or dumped, or 0. */
    uint64_t image_mib;   /* What its image takes, or is expected to. */
    unsigned dumps_at_once;
    bool stays_frozen, is_hurried;

    /* While its GPU memory passes through the node's. */
    GpuNeeds *gpu_needs;
    uint64_t gpu_mib;
    int64_t gpu_room_due;

    /* Its way in, while others hold its memory. */
    uint64_t ceiling_mib; /* 0: none. */
    bool is_paused, is_blocked;
    bool is_patient; /* As in its Launch. */
    int64_t blocked_ms;

    /* Private. */
    struct node *node;
    GArray *cpus;   /* NULL once given up. */
    GStrv devices;  /* Kept until its last process is gone. */
    Launch *launch; /* Until it has a keeper. */
    bool fetch_is_running, is_forgotten;
    int keeper_pid;
    bool keeper_is_saving;
    int anchor_fd; /* A pidfd of a keeper that stays for its image, or -1. */
    struct link *keeper;
    struct event *exit_watch;
    struct event *timer;
    struct event *memory_timer;
    struct memory_marks memory_marks;
    Order *delayed_order;
    GQueue early_orders; /* Those that wait for it to start. */
};

/* Takes the message. */
struct attempt *attempt_from_launch(struct node *node, Launch *launch);

/* For a folder that an earlier executor left. Returns NULL, and removes it, if its job never ran.
 */
struct attempt *attempt_take_over(struct node *node, const AttemptId *id);

/* For one that is WAITING: whether other attempts still have devices that it needs. */
bool attempt_awaits_devices(const struct attempt *attempt);

void attempt_start(struct attempt *attempt);
void attempt_obey(struct attempt *attempt, const Order *order);

/* For one that is KEPT. The second gives up its checkpoint for this reason: with its warning and
 * its grace if the dump has yet to begin and there is time, and else by killing it. */
void attempt_set_ceiling(struct attempt *attempt, uint64_t mib);
void attempt_hurry(struct attempt *attempt, const char *why, bool has_time);

static inline uint64_t attempt_memory_limit(const struct attempt *attempt)
{
    return attempt->memory_mib + attempt->gpu_mib;
}

/* What it has that the kernel could not simply drop, or will once its GPUs are empty, in MiB. */
uint64_t attempt_memory_held(const struct attempt *attempt);

/* For one that has ENDED. Its folder goes too. */
void attempt_delete(struct attempt *attempt);

/* Kills its keeper, and so its job, in a spool that no executor is using. */
void attempt_kill(const struct spool *spool, const AttemptId *id);
