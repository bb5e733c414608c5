#include "dice.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PATIENCE_S = 120 /* For one history. It ends the program if the core never returns. */
};

static GRand *dice;
static char note[64]; /* Names the seed. It is ready, since a signal handler cannot format. */
static int note_length;

static void give_up(int signal)
{
    _exit(write(STDERR_FILENO, note, (size_t)note_length) < 0 ? 2 : 1);
}

static uint32_t setting(const char *name)
{
    return (uint32_t)strtoul(getenv(name) ?: "0", NULL, 10);
}

uint32_t play_histories(void (*play)(void), uint32_t usual, double part)
{
    uint32_t first = setting("SUBLET_FIRST_HISTORY") ?: 1;
    uint32_t count = setting("SUBLET_HISTORIES")
                         ? MAX((uint32_t)(setting("SUBLET_HISTORIES") * part), 1)
                         : usual;
    signal(SIGALRM, give_up);
    signal(SIGTERM, give_up);
    for (uint32_t seed = first; seed < first + count; seed++) {
        dice = g_rand_new_with_seed(seed);
        note_length = snprintf(note, sizeof note, "in the history with seed %u\n", seed);
        alarm(PATIENCE_S);
        play();
        g_rand_free(take_pointer(&dice));
    }
    alarm(0);
    return count;
}

int report_seed(void **state)
{
    if (dice)
        print_error("%s", note);
    return 0;
}

uint32_t roll(uint32_t sides)
{
    return (uint32_t)g_rand_int_range(dice, 0, (int32_t)sides);
}

static void append_dependency(const struct cluster *cluster, GString *text)
{
    const char *kind = PICK("after", "afterany", "afterok", "afternotok", "aftercorr", "singleton");
    g_string_append(text, kind);
    if (strcmp(kind, "singleton") == 0)
        return;
    uint32_t id = cluster->records->len - roll(MIN(cluster->records->len, 12));
    const JobStatus *status = status_of(cluster, id);
    bool names_task = status->has_array_task && one_in(3);
    bool names_own_id = !names_task && strcmp(kind, "aftercorr") != 0 && one_in(3);
    g_string_append_printf(text, ":%u", names_own_id ? id : record_of(cluster, id)->submission);
    if (names_task || (status->array_tasks && !names_own_id && one_in(3)))
        g_string_append_printf(text, "_%u",
                               names_task ? status->array_task
                                          : (uint32_t)strtoul(status->array_tasks, NULL, 10));
    if (strcmp(kind, "after") == 0 && one_in(2))
        g_string_append_printf(text, "+%u", 1 + roll(30));
}

char *random_dependencies(const struct cluster *cluster)
{
    if (cluster->records->len == 0)
        return NULL;
    GString *text = g_string_new("");
    const char *separator = PICK(",", "?");
    append_dependency(cluster, text);
    while (one_in(3))
        append_dependency(cluster, g_string_append(text, separator));
    return g_string_free(text, false);
}
