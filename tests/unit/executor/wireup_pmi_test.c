#include "executor/wireup/pmi.h"

#include <glib.h>
#include <signal.h>
#include <sys/wait.h>

#include "../common/checks.h"
#include "executor/wireup/rank_map.h"

enum {
    MAX_NODES = 4,
    MAX_RANKS = 32
};

struct layout {
    StepLayout message;
    StepNode nodes[MAX_NODES], *pointers[MAX_NODES];
    uint32_t ranks[MAX_NODES][MAX_RANKS];
};

/* A digit for each rank: its node. */
static void lay_out(struct layout *layout, const char *nodes)
{
    *layout = (struct layout){ .message = { .id = 3, .nodes = layout->pointers } };
    for (; *nodes; nodes++) {
        size_t node = (size_t)(*nodes - '0');
        layout->pointers[node] = &layout->nodes[node];
        layout->nodes[node].ranks = layout->ranks[node];
        layout->ranks[node][layout->nodes[node].n_ranks++] = layout->message.tasks++;
        layout->message.n_nodes = MAX(layout->message.n_nodes, node + 1);
    }
}

/* The server of the second of two nodes, which has ranks 2 and 3. */
struct server {
    struct layout layout;
    WireupStart step;
    struct outlet outlet;
    struct roster *roster;
    struct pmi *pmi;
    GString *said; /* To the tasks and to srun, since it was last looked at. */
};

static void note_answer(void *owner, unsigned task, const char *line)
{
    g_string_append_printf(((struct server *)owner)->said, "%u: %s", task, line);
}

static void note_message(void *owner, const FromAgent *message)
{
    GString *said = ((struct server *)owner)->said;
    if (message->kind_case == FROM_AGENT__KIND_ABORT)
        g_string_append_printf(said, "abort by %u with %d: %s", message->abort->rank,
                               message->abort->exit_code, message->abort->message);
    else
        g_string_append_printf(said, "share [%.*s]", (int)message->contribution->data.len,
                               message->contribution->data.data);
}

static int set_up(void **state)
{
    struct server *server = *state = xcalloc(1, sizeof *server);
    lay_out(&server->layout, "0011");
    server->step = (WireupStart){ .layout = &server->layout.message, .node = 1, .job = 7 };
    server->outlet = (struct outlet){ note_message, server };
    server->roster = roster_new(&server->layout.nodes[1], &server->outlet);
    server->pmi = pmi_new(&server->step, server->roster, &server->outlet, note_answer, server);
    server->said = g_string_new(NULL);
    return 0;
}

static int tear_down(void **state)
{
    autofree struct server *server = *state;
    pmi_free(server->pmi);
    roster_free(server->roster);
    g_string_free(server->said, TRUE);
    return 0;
}

static const char *ask(struct server *server, unsigned task, const char *request)
{
    autofree char *line = xstrdup(request);
    g_string_truncate(server->said, 0);
    pmi_request(server->pmi, task, line);
    return server->said->str;
}

static const char *end(struct server *server, uint32_t rank, int wait_status)
{
    g_string_truncate(server->said, 0);
    roster_exit(server->roster, rank, wait_status);
    return server->said->str;
}

#define INIT "cmd=init pmi_version=1 pmi_subversion=1"

static void the_mapping_stops_where_it_would_repeat(void **state)
{
    static const char *const cases[][2] = {
        { "0", "(vector,(0,1,1))" },           { "001122", "(vector,(0,3,2))" },
        { "01201201", "(vector,(0,3,1))" },    { "0001122", "(vector,(0,1,3),(1,2,2))" },
        { "00110011001", "(vector,(0,2,2))" }, { "010111", "(vector,(0,2,1),(0,1,1),(1,1,3))" },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct layout layout;
        lay_out(&layout, cases[i][0]);
        assert_new_string(rank_map_vector(&layout.message), cases[i][1]);
    }
}

static void a_rank_learns_about_its_step(void **state)
{
    assert_contains(ask(*state, 1, INIT),
                    "1: cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0");
    assert_contains(ask(*state, 1, "cmd=get_my_kvsname"), " kvsname=sublet.7.3 ");
    assert_contains(ask(*state, 1, "cmd=get_universe_size"), " size=4 ");
    assert_contains(ask(*state, 1, "cmd=get kvsname=sublet.7.3 key=PMI_process_mapping"),
                    " value=(vector,(0,2,2))\n");
}

static void another_version_is_refused(void **state)
{
    assert_contains(ask(*state, 0, "cmd=init pmi_version=2 pmi_subversion=0"), "rc=-1");
    assert_string_equal(end(*state, 2, 0), "");
}

static void a_barrier_shares_what_was_put_since_the_last(void **state)
{
    struct server *server = *state;
    assert_contains(ask(server, 0, "cmd=put kvsname=s key=a value=one two=2"), "rc=0");
    assert_string_equal(ask(server, 0, "cmd=barrier_in"), "");
    assert_string_equal(ask(server, 0, "cmd=barrier_in"), "");
    assert_string_equal(ask(server, 1, "cmd=barrier_in"), "share [a one two=2\n]");
    assert_contains(ask(server, 1, "cmd=get kvsname=s key=b"), "rc=-1");

    g_string_truncate(server->said, 0);
    char all[] = "b far\na one two=2\n";
    pmi_gathered(server->pmi, (ProtobufCBinaryData){ strlen(all), (uint8_t *)all });
    assert_string_equal(server->said->str, "0: cmd=barrier_out rc=0\n1: cmd=barrier_out rc=0\n");
    assert_contains(ask(server, 1, "cmd=get kvsname=s key=b"), " value=far\n");
    assert_contains(ask(server, 1, "cmd=get kvsname=s key=a"), " value=one two=2\n");

    ask(server, 0, "cmd=barrier_in");
    assert_string_equal(ask(server, 1, "cmd=barrier_in"), "share []");
}

static void puts_are_bounded(void **state)
{
    autofree char *long_key = xasprintf("cmd=put key=%064d value=1", 0);
    autofree char *long_value = xasprintf("cmd=put key=k value=%01024d", 0);
    autofree char *largest = xasprintf("cmd=put key=k value=%01023d", 0);
    assert_contains(ask(*state, 0, "cmd=put value=1"), "rc=-1");
    assert_contains(ask(*state, 0, long_key), "rc=-1");
    assert_contains(ask(*state, 0, long_value), "rc=-1");
    unsigned taken = 0;
    while (taken < 20000 && strstr(ask(*state, 0, largest), "rc=0"))
        taken++;
    assert_in_range(taken, 16000, 16384);
}

static void an_unknown_request_aborts_by_name(void **state)
{
    assert_contains(ask(*state, 0, "mcmd=spawn\033 a b c d e f g h i j"),
                    "abort by 2 with 1: it sent the PMI request \"mcmd=spawn\\033\"");
}

static void only_the_first_abort_counts(void **state)
{
    ask(*state, 0, INIT);
    assert_contains(ask(*state, 1, "cmd=abort exitcode=42"), "abort by 3 with 42");
    assert_string_equal(end(*state, 2, SIGKILL), "");
}

static void a_crash_inside_mpi_aborts(void **state)
{
    ask(*state, 0, INIT);
    assert_contains(end(*state, 2, SIGSEGV), "abort by 2 with 139");
}

static void success_without_finalize_is_a_failure(void **state)
{
    ask(*state, 0, INIT);
    assert_contains(end(*state, 2, 0), "abort by 2 with 1: it ended without calling MPI_Finalize");
}

static void a_rank_may_fail_after_finalize(void **state)
{
    struct server *server = *state;
    ask(server, 0, INIT);
    ask(server, 1, INIT);
    assert_contains(ask(server, 0, "cmd=finalize"), "cmd=finalize_ack");
    assert_string_equal(end(server, 2, W_EXITCODE(5, 0)), "");
    assert_false(roster_all_exited(server->roster));
    ask(server, 1, "cmd=finalize");
    assert_string_equal(end(server, 3, 0), "");
    assert_true(roster_all_exited(server->roster));
}

static void nobody_waits_for_a_rank_that_has_gone(void **state)
{
    ask(*state, 0, INIT);
    ask(*state, 1, INIT);
    ask(*state, 0, "cmd=finalize");
    ask(*state, 1, "cmd=finalize");
    assert_string_equal(end(*state, 3, W_EXITCODE(9, 0)), "");
    assert_contains(ask(*state, 0, INIT), "abort by 3 with 9: it ended without calling MPI_Init");
}

#define server_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mapping_stops_where_it_would_repeat),
        server_test(a_rank_learns_about_its_step),
        server_test(another_version_is_refused),
        server_test(a_barrier_shares_what_was_put_since_the_last),
        server_test(puts_are_bounded),
        server_test(an_unknown_request_aborts_by_name),
        server_test(only_the_first_abort_counts),
        server_test(a_crash_inside_mpi_aborts),
        server_test(success_without_finalize_is_a_failure),
        server_test(a_rank_may_fail_after_finalize),
        server_test(nobody_waits_for_a_rank_that_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
