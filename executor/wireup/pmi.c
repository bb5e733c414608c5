#include "executor/wireup/pmi.h"

#include <glib.h>
#include <string.h>

#include "common/memory.h"
#include "executor/wireup/names.h"
#include "executor/wireup/rank_map.h"

/* The first three count a final NUL, and clients are told them. */
enum {
    MAX_SPACE_NAME = 256,
    MAX_KEY = 64,
    MAX_VALUE = 1024,
    MAX_PUT_BYTES = 16 << 20, /* From all of a node's ranks, over the life of the step. */
    MAX_WORDS = 8,
};

struct pmi {
    const WireupStart *step;
    const StepNode *node;
    struct roster *roster;
    const struct outlet *outlet;
    pmi_answerer *answer;
    void *owner;
    GHashTable *values;
    GString *unshared; /* A line "KEY VALUE" for each put since the last barrier. */
    size_t put_bytes;
    bool *at_barrier; /* For each task. */
    size_t waiting;
};

struct request {
    unsigned task;
    uint32_t rank;
    char *words[MAX_WORDS];
    size_t n_words;
};

struct pmi *pmi_new(const WireupStart *step, struct roster *roster, const struct outlet *outlet,
                    pmi_answerer *answer, void *owner)
{
    const StepNode *node = step->layout->nodes[step->node];
    struct pmi *pmi = xcalloc(1, sizeof *pmi);
    *pmi = (struct pmi){
        .step = step,
        .node = node,
        .roster = roster,
        .outlet = outlet,
        .answer = answer,
        .owner = owner,
        .values = g_hash_table_new_full(g_str_hash, g_str_equal, free, free),
        .unshared = g_string_new(NULL),
        .at_barrier = xcalloc(node->n_ranks, sizeof(bool)),
    };
    /* Without this key, MPICH's ranks compare their host names. */
    autofree char *mapping = rank_map_vector(step->layout);
    if (strlen(mapping) < MAX_VALUE)
        g_hash_table_insert(pmi->values, xstrdup("PMI_process_mapping"), take_pointer(&mapping));
    return pmi;
}

void pmi_free(struct pmi *pmi)
{
    g_hash_table_destroy(pmi->values);
    g_string_free(pmi->unshared, TRUE);
    free(pmi->at_barrier);
    free(pmi);
}

/* Empty if the request lacks it. */
static const char *field(const struct request *request, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < request->n_words; i++)
        if (strncmp(request->words[i], name, length) == 0 && request->words[i][length] == '=')
            return request->words[i] + length + 1;
    return "";
}

PRINTF_LIKE(3) static void reply(struct pmi *pmi, unsigned task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pmi->answer(pmi->owner, task, line);
}

static void serve_init(struct pmi *pmi, const struct request *request)
{
    bool understood = strcmp(field(request, "pmi_version"), "1") == 0;
    if (understood)
        roster_join(pmi->roster, request->rank);
    reply(pmi, request->task, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d\n",
          understood ? 0 : -1);
}

static void serve_limits(struct pmi *pmi, const struct request *request)
{
    reply(pmi, request->task, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0\n",
          MAX_SPACE_NAME, MAX_KEY, MAX_VALUE);
}

static void serve_program_number(struct pmi *pmi, const struct request *request)
{
    reply(pmi, request->task, "cmd=appnum appnum=0 rc=0\n");
}

static void serve_space_name(struct pmi *pmi, const struct request *request)
{
    reply(pmi, request->task, "cmd=my_kvsname kvsname=" STEP_NAMESPACE " rc=0\n", pmi->step->job,
          pmi->step->layout->id);
}

static void serve_universe_size(struct pmi *pmi, const struct request *request)
{
    reply(pmi, request->task, "cmd=universe_size size=%u rc=0\n", pmi->step->layout->tasks);
}

static void serve_put(struct pmi *pmi, const struct request *request)
{
    const char *key = field(request, "key"), *value = field(request, "value");
    size_t size = strlen(key) + strlen(value) + 2;
    const char *fault = !*key || strlen(key) >= MAX_KEY         ? "bad_key"
                        : strlen(value) >= MAX_VALUE            ? "value_too_long"
                        : pmi->put_bytes + size > MAX_PUT_BYTES ? "no_space_left"
                                                                : NULL;
    if (!fault) {
        pmi->put_bytes += size;
        g_hash_table_insert(pmi->values, xstrdup(key), xstrdup(value));
        g_string_append_printf(pmi->unshared, "%s %s\n", key, value);
    }
    reply(pmi, request->task, "cmd=put_result rc=%d msg=%s\n", fault ? -1 : 0, fault ?: "success");
}

static void serve_get(struct pmi *pmi, const struct request *request)
{
    const char *value = g_hash_table_lookup(pmi->values, field(request, "key"));
    if (value)
        reply(pmi, request->task, "cmd=get_result rc=0 msg=success value=%s\n", value);
    else
        reply(pmi, request->task, "cmd=get_result rc=-1 msg=no_such_key value=unknown\n");
}

static void serve_barrier(struct pmi *pmi, const struct request *request)
{
    if (pmi->at_barrier[request->task])
        return;
    pmi->at_barrier[request->task] = true;
    if (++pmi->waiting < pmi->node->n_ranks)
        return;
    Exchange exchange = EXCHANGE__INIT;
    exchange.data = (ProtobufCBinaryData){ pmi->unshared->len, (uint8_t *)pmi->unshared->str };
    outlet_contribute(pmi->outlet, PMI_BARRIER_TAG, exchange);
    g_string_truncate(pmi->unshared, 0);
}

static void serve_finalize(struct pmi *pmi, const struct request *request)
{
    roster_leave(pmi->roster, request->rank);
    reply(pmi, request->task, "cmd=finalize_ack rc=0\n");
}

static void serve_abort(struct pmi *pmi, const struct request *request)
{
    int code = 1;
    sscanf(field(request, "exitcode"), "%9d", &code);
    roster_abort(pmi->roster, request->rank, code, "it called MPI_Abort");
}

static const struct {
    const char *name;
    void (*serve)(struct pmi *pmi, const struct request *request);
} commands[] = {
    { "init", serve_init },
    { "get_maxes", serve_limits },
    { "get_appnum", serve_program_number },
    { "get_my_kvsname", serve_space_name },
    { "get_universe_size", serve_universe_size },
    { "put", serve_put },
    { "get", serve_get },
    { "barrier_in", serve_barrier },
    { "finalize", serve_finalize },
    { "abort", serve_abort },
};

/* A value comes last, and may hold spaces. */
static void split(char *line, struct request *request)
{
    while (line && request->n_words < MAX_WORDS) {
        line += strspn(line, " ");
        request->words[request->n_words++] = line;
        if (g_str_has_prefix(line, "value="))
            return;
        strsep(&line, " ");
    }
}

void pmi_request(struct pmi *pmi, unsigned task, char *line)
{
    struct request request = { .task = task, .rank = pmi->node->ranks[task] };
    split(line, &request);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(field(&request, "cmd"), commands[i].name) == 0) {
            commands[i].serve(pmi, &request);
            return;
        }
    }
    g_autofree char *shown = g_strescape(line, NULL);
    autofree char *message =
        xasprintf("it sent the PMI request \"%.40s\", which only mpiexec serves", shown);
    roster_abort(pmi->roster, request.rank, 1, message);
}

void pmi_gathered(struct pmi *pmi, ProtobufCBinaryData data)
{
    autofree char *text = xstrndup(data.len ? (char *)data.data : "", data.len);
    for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, " ");
        if (value)
            g_hash_table_insert(pmi->values, xstrdup(key), xstrdup(value));
    }
    for (unsigned task = 0; task < pmi->node->n_ranks; task++) {
        if (pmi->at_barrier[task])
            reply(pmi, task, "cmd=barrier_out rc=0\n");
        pmi->at_barrier[task] = false;
    }
    pmi->waiting = 0;
}
