#include "executor/wireup/pmix_facts.h"

#include <pmix.h>

#include "common/memory.h"
#include "executor/wireup/names.h"

struct fact {
    const char *key;
    const void *value;
    pmix_data_type_t type;
};

/* libpmix may keep pointers into the result, so it is never freed. */
static pmix_info_t *load_facts(const struct fact *facts, size_t count)
{
    pmix_info_t *info = xcalloc(count, sizeof *info);
    for (size_t i = 0; i < count; i++)
        PMIx_Info_load(&info[i], facts[i].key, facts[i].value, facts[i].type);
    return info;
}

static int check(pmix_status_t status, const char *what, struct error *err)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return 0;
    return error_set(err, EIO, "libpmix cannot %s: %s", what, PMIx_Error_string(status));
}

static int start_server(const WireupStart *step, pmix_server_module_t *host, struct error *err)
{
    setenv("PMIX_MCA_psec", SECURITY_MODULE, 1);
    setenv("PMIX_MCA_gds", STORAGE_MODULE, 1);
    autofree char *namespace = xasprintf(SERVER_NAMESPACE, step->job, step->layout->id);
    const struct fact facts[] = {
        { PMIX_SERVER_NSPACE, namespace, PMIX_STRING },
        { PMIX_SERVER_RANK, &step->node, PMIX_PROC_RANK },
        { PMIX_HOSTNAME, step->hosts[step->node], PMIX_STRING },
        { PMIX_SERVER_TMPDIR, step->scratch, PMIX_STRING },
        { PMIX_SYSTEM_TMPDIR, step->scratch, PMIX_STRING },
    };
    size_t count = ARRAY_LENGTH(facts);
    return check(PMIx_server_init(host, load_facts(facts, count), count), "start its server", err);
}

/* Such as "n1,n2". */
static char *list_hosts(const WireupStart *step)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t i = 0; i < step->n_hosts; i++)
        fprintf(stream, "%s%s", i ? "," : "", step->hosts[i]);
    fclose(stream);
    return text;
}

/* Such as "0,2;1,3". */
static char *list_ranks(const StepLayout *layout)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    for (size_t node = 0; node < layout->n_nodes; node++)
        for (size_t i = 0; i < layout->nodes[node]->n_ranks; i++)
            fprintf(stream, "%s%u", i ? "," : node ? ";" : "", layout->nodes[node]->ranks[i]);
    fclose(stream);
    return text;
}

/* From the two maps libpmix derives each rank's host, its place there and its neighbours. */
static int register_step(const WireupStart *step, const char *namespace, struct error *err)
{
    const StepLayout *layout = step->layout;
    autofree char *hosts = list_hosts(step);
    autofree char *ranks = list_ranks(layout);
    /* Open MPI makes this and removes it, so steps that run side by side must not share it. */
    autofree char *folder = xasprintf("%s/%s", step->scratch, namespace);
    const struct fact facts[] = {
        { PMIX_JOBID, namespace, PMIX_STRING },
        { PMIX_UNIV_SIZE, &layout->tasks, PMIX_UINT32 },
        { PMIX_JOB_SIZE, &layout->tasks, PMIX_UINT32 },
        { PMIX_MAX_PROCS, &layout->tasks, PMIX_UINT32 },
        { PMIX_JOB_NUM_APPS, &(uint32_t){ 1 }, PMIX_UINT32 },
        { PMIX_APPNUM, &(uint32_t){ 0 }, PMIX_UINT32 },
        { PMIX_TMPDIR, folder, PMIX_STRING },
        { PMIX_NODE_MAP, hosts, PMIX_STRING },
        { PMIX_PROC_MAP, ranks, PMIX_STRING },
    };
    size_t count = ARRAY_LENGTH(facts);
    pmix_nspace_t name;
    PMIX_LOAD_NSPACE(name, namespace);
    return check(PMIx_server_register_nspace(name, (int)layout->nodes[step->node]->n_ranks,
                                             load_facts(facts, count), count, NULL, NULL),
                 "register the step", err);
}

int pmix_facts_announce(const WireupStart *step, pmix_server_module_t *host, struct error *err)
{
    autofree char *namespace = xasprintf(STEP_NAMESPACE, step->job, step->layout->id);
    if (start_server(step, host, err) < 0 || register_step(step, namespace, err) < 0)
        return -err->code;
    const StepNode *node = step->layout->nodes[step->node];
    for (size_t i = 0; i < node->n_ranks; i++) {
        pmix_proc_t client;
        PMIX_LOAD_PROCID(&client, namespace, node->ranks[i]);
        if (check(PMIx_server_register_client(&client, geteuid(), getegid(), NULL, NULL, NULL),
                  "register a rank", err) < 0)
            return -err->code;
    }
    return 0;
}
