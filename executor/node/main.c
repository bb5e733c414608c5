#include "common/cluster_dir.h"
#include "common/daemon/process.h"
#include "common/daemon/tls.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"
#include "executor/node/attempt.h"
#include "executor/node/attempts.h"
#include "executor/node/cpus.h"
#include "executor/node/doctor.h"
#include "executor/node/standby.h"
#include "executor/node/transfer.h"
#include "executor/node/uplink.h"

enum argument {
    NODE,
    SCHEDULER,
    RELAY,
    KEY,
    SPOOL,
    JOB_MOUNT,
    NEIGHBOUR,
    PID_FILE,
    CLEAN,
    DOCTOR,
    ARGUMENT_COUNT
};

static const struct option options[] = {
    { "node", required_argument, NULL, NODE },
    { "scheduler", required_argument, NULL, SCHEDULER },
    { "relay", required_argument, NULL, RELAY },
    { "key", required_argument, NULL, KEY },
    { "spool", required_argument, NULL, SPOOL },
    { "job-mount", required_argument, NULL, JOB_MOUNT },
    { "neighbour", required_argument, NULL, NEIGHBOUR },
    { "pid-file", required_argument, NULL, PID_FILE },
    { "clean", no_argument, NULL, CLEAN },
    { "doctor", no_argument, NULL, DOCTOR },
    { 0 },
};

static const char usage[] =
    "usage: sublet-executor --node NAME --scheduler ADDRESS:PORT --key FILE --spool FOLDER\n"
    "                       --relay ADDRESS:PORT --job-mount FOLDER --pid-file FILE\n"
    "                       [--neighbour INDEX]\n"
    "       sublet-executor --spool FOLDER --clean\n"
    "       sublet-executor --doctor\n";

/* Images stay, and so do the records by which the next executor reports these jobs as lost. */
static int clean(const char *path, struct error *err)
{
    struct spool spool;
    if (spool_open(&spool, path, err) < 0)
        return -err->code;
    g_autoptr(GArray) ids = spool_list_attempts(&spool);
    for (unsigned i = 0; i < ids->len; i++) {
        const AttemptId *id = &g_array_index(ids, AttemptId, i);
        attempt_kill(&spool, id);
        autofree char *files = spool_attempt_path(&spool, id, ATTEMPT_FILES);
        spool_discard(&spool, files);
    }
    autofree char *trash = g_build_filename(spool.path, SPOOL_TRASH, NULL);
    empty_folder(trash);
    return cgroups_remove_all(&spool, err);
}

static int start(struct node *node, const char *const *arguments, struct error *err)
{
    uint64_t neighbour = 0;
    struct tcp_address scheduler;
    SSL_CTX *tls = NULL;
    hwloc_topology_t topology;
    if ((arguments[NEIGHBOUR] &&
         parse_count(arguments[NEIGHBOUR], 0, UINT16_MAX, &neighbour, err) < 0) ||
        tcp_address_parse(arguments[SCHEDULER], &scheduler, err) < 0 ||
        pid_file_claim(arguments[PID_FILE], err) < 0 ||
        tls_context_load(arguments[KEY], &tls, err) < 0 || cpus_load_topology(&topology, err) < 0)
        return -err->code;
    *node = (struct node){
        .name = arguments[NODE],
        .job_mount = realpath(arguments[JOB_MOUNT], NULL),
        .relay_address = arguments[RELAY],
        .wireup_program = helper_program("sublet-wireup"),
        .neighbour = arguments[NEIGHBOUR] ? (int)neighbour : -1,
    };
    if (!node->job_mount)
        return error_from_errno(err, "--job-mount %s", arguments[JOB_MOUNT]);
    node->loop = daemon_loop_new();
    node->cpus = cpus_new(topology);
    node->shortcomings = g_ptr_array_new();
    if (spool_open(&node->spool, arguments[SPOOL], err) < 0 ||
        spool_serve(&node->spool, node->loop, err) < 0 ||
        examine_host(&node->spool, node->name, &node->cgroups, node->shortcomings, err) < 0)
        return -err->code;
    for (unsigned i = 0; i < node->shortcomings->len; i++)
        log_line("%s", (const char *)node->shortcomings->pdata[i]);
    node->standby = standby_new(node);
    node->transfers = transfers_new(node->loop, &node->spool, tls);
    node->uplink = uplink_new(node, scheduler, tls);
    node->attempts = attempts_new(node);
    return 0;
}

int main(int argc, char **argv)
{
    const char *arguments[ARGUMENT_COUNT] = { 0 };
    bool understood = daemon_read_arguments(argc, argv, options, arguments);
    if (understood && arguments[DOCTOR])
        return run_doctor();
    bool complete = arguments[NODE] && arguments[SCHEDULER] && arguments[RELAY] && arguments[KEY] &&
                    arguments[JOB_MOUNT] && arguments[PID_FILE];
    if (!understood || !arguments[SPOOL] || !(complete || arguments[CLEAN])) {
        fputs(usage, stderr);
        return 2;
    }

    static struct node node;
    struct error err;
    if ((arguments[CLEAN] ? clean(arguments[SPOOL], &err) : start(&node, arguments, &err)) < 0)
        log_fatal(&err);
    if (!arguments[CLEAN]) {
        daemon_loop_run(node.loop);
        log_line("stopped; jobs run on");
    }
    _exit(0); /* Transfers may still be using OpenSSL, which exit() would tear down. */
}
