#include "executor/wireup/pmix_host.h"

#include "common/memory.h"
#include "executor/wireup/gate.h"
#include "executor/wireup/pmix_facts.h"
#include "executor/wireup/pmix_peers.h"

static const struct pmix_host *the_host;

/* What a rank did, on its way from libpmix's thread to the roster. */
struct deed {
    enum {
        JOINED,
        LEFT,
        ABORTED
    } kind;
    uint32_t rank;
    int exit_code;
};

static void record(void *argument)
{
    autofree struct deed *deed = argument;
    if (deed->kind == JOINED)
        roster_join(the_host->roster, deed->rank);
    else if (deed->kind == LEFT)
        roster_leave(the_host->roster, deed->rank);
    else
        roster_abort(the_host->roster, deed->rank, deed->exit_code, "it called MPI_Abort");
}

/* It is in the mailbox before the rank goes on, and so before the agent can tell of its exit. */
static pmix_status_t report(struct deed deed)
{
    struct deed *copy = xcalloc(1, sizeof *copy);
    *copy = deed;
    mailbox_post(the_host->mailbox, record, copy);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *done_argument)
{
    return report((struct deed){ .kind = JOINED, .rank = proc->rank });
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *done_argument)
{
    return report((struct deed){ .kind = LEFT, .rank = proc->rank });
}

static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int status,
                              const char message[], pmix_proc_t procs[], size_t n_procs,
                              pmix_op_cbfunc_t done, void *done_argument)
{
    return report((struct deed){ .kind = ABORTED, .rank = proc->rank, .exit_code = status });
}

/* libpmix takes requests to clean up files by itself, but only from a host that has this. */
static pmix_status_t on_job_control(const pmix_proc_t *proc, const pmix_proc_t targets[],
                                    size_t n_targets, const pmix_info_t info[], size_t n_info,
                                    pmix_info_cbfunc_t done, void *done_argument)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

int pmix_host_start(const struct pmix_host *host, struct error *err)
{
    static pmix_server_module_t module = {
        .client_connected = on_connected,
        .client_finalized = on_finalized,
        .abort = on_abort,
        .fence_nb = pmix_peers_fence,
        .direct_modex = pmix_peers_fetch,
        .job_control = on_job_control,
    };
    the_host = host;
    pmix_peers_init(host->step, host->outlet, host->mailbox);
    if (gate_install(host->listener_fd, err) < 0 ||
        pmix_facts_announce(host->step, &module, err) < 0)
        return -err->code;
    return gate_open(err);
}

void pmix_host_stop(void)
{
    PMIx_server_finalize();
}
