#include "cli/binding_options.h"

#include <string.h>

#include "cli/binding_lists.h"
#include "cli/job_values.h"
#include "common/message.h"

enum effect {
    QUIET,
    VERBOSE,
    PREFER,
    RULE,
    RULE_WITH_COUNT,
    RULE_WITH_MAP,
    RULE_WITH_MASKS
};

struct keyword {
    const char *name;
    const char *short_name;
    enum effect effect;
    int rule;
};

static const struct keyword cpu_keywords[] = {
    { "quiet", "q", QUIET, 0 },
    { "verbose", "v", VERBOSE, 0 },
    { "none", "no", RULE, BINDING__CPU_RULE__UNBOUND },
    { "threads", "thread", RULE, BINDING__CPU_RULE__THREADS },
    { "cores", "core", RULE, BINDING__CPU_RULE__CORES },
    { "sockets", "socket", RULE, BINDING__CPU_RULE__SOCKETS },
    { "ldoms", "ldom", RULE, BINDING__CPU_RULE__MEMORY_NODES },
    { "map_cpu", NULL, RULE_WITH_MAP, BINDING__CPU_RULE__LISTED },
    { "mask_cpu", NULL, RULE_WITH_MASKS, BINDING__CPU_RULE__LISTED },
    { 0 },
};

static const struct keyword memory_keywords[] = {
    { "quiet", "q", QUIET, 0 },
    { "verbose", "v", VERBOSE, 0 },
    { "prefer", "p", PREFER, 0 },
    { "none", "no", RULE, BINDING__MEMORY_RULE__ANYWHERE },
    { "local", NULL, RULE, BINDING__MEMORY_RULE__LOCAL },
    { "map_mem", NULL, RULE_WITH_MAP, BINDING__MEMORY_RULE__LISTED_NODES },
    { "mask_mem", NULL, RULE_WITH_MASKS, BINDING__MEMORY_RULE__LISTED_NODES },
    { 0 },
};

static const struct keyword gpu_keywords[] = {
    { "verbose", "v", VERBOSE, 0 },
    { "none", "no", RULE, BINDING__GPU_RULE__ALL_GPUS },
    { "closest", NULL, RULE, BINDING__GPU_RULE__CLOSEST },
    { "per_task", NULL, RULE_WITH_COUNT, BINDING__GPU_RULE__PER_TASK },
    { "single", NULL, RULE_WITH_COUNT, BINDING__GPU_RULE__SINGLE },
    { "map_gpu", NULL, RULE_WITH_MAP, BINDING__GPU_RULE__LISTED_GPUS },
    { "mask_gpu", NULL, RULE_WITH_MASKS, BINDING__GPU_RULE__LISTED_GPUS },
    { 0 },
};

/* What one of the three --*-bind options says. */
struct choice {
    const struct keyword *rule; /* NULL if it names none. */
    protobuf_c_boolean verbose;
    bool prefer;
    uint32_t count;
    Binding__Numbers ***list;
    size_t *list_length;
};

static const struct keyword *find_keyword(const struct keyword *keywords, const char *word)
{
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        if (strcasecmp(word, keyword->name) == 0 ||
            (keyword->short_name && strcasecmp(word, keyword->short_name) == 0))
            return keyword;
    return NULL;
}

static int refuse_word(const struct keyword *keywords, const char *word, struct error *err)
{
    autowords struct words names = { 0 };
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        words_add(&names, keyword->name);
    autofree char *known = join_with_commas(names.items, names.count);
    return error_set(err, ENOTSUP, "\"%s\" is not supported; the choices are %s", word, known);
}

static bool takes_list(const struct keyword *rule)
{
    return rule && (rule->effect == RULE_WITH_MAP || rule->effect == RULE_WITH_MASKS);
}

static int add_to_list(struct choice *choice, const char *item, struct error *err)
{
    return binding_list_add(choice->list, choice->list_length, item,
                            choice->rule->effect == RULE_WITH_MASKS, err);
}

static int choose(struct choice *choice, const struct keyword *keyword, const char *argument,
                  struct error *err)
{
    if ((keyword->effect > RULE) != (argument && *argument))
        return error_set(err, EINVAL, "%s %s", keyword->name,
                         keyword->effect > RULE ? "needs a value after a colon" : "takes no value");
    if (keyword->effect == PREFER)
        choice->prefer = true;
    if (keyword->effect == QUIET || keyword->effect == VERBOSE)
        choice->verbose = keyword->effect == VERBOSE;
    if (keyword->effect < RULE)
        return 0;
    if (choice->rule)
        return error_set(err, EINVAL, "%s and %s exclude each other; keep one", choice->rule->name,
                         keyword->name);
    choice->rule = keyword;
    if (keyword->effect == RULE_WITH_COUNT)
        return job_parse_count(argument, &choice->count, err);
    return takes_list(keyword) ? add_to_list(choice, argument, err) : 0;
}

/* Commas divide both the keywords and the items of a list, so what is no keyword is an item. */
static int parse_choice(const struct keyword *keywords, const char *text, struct choice *choice,
                        struct error *err)
{
    autowords struct words words = { 0 };
    words_split(&words, text ?: "");
    for (size_t i = 0; i < words.count; i++) {
        char *argument = words.items[i];
        const char *word = strsep(&argument, ":=");
        const struct keyword *keyword = find_keyword(keywords, word);
        if (!keyword && (argument || !takes_list(choice->rule)))
            return refuse_word(keywords, word, err);
        if ((keyword ? choose(choice, keyword, argument, err) : add_to_list(choice, word, err)) < 0)
            return -err->code;
    }
    return 0;
}

static int parse_cpu_bind(const char *text, Binding *binding, struct error *err)
{
    struct choice choice = { .list = &binding->cpus, .list_length = &binding->n_cpus };
    if (parse_choice(cpu_keywords, text, &choice, err) < 0)
        return -err->code;
    if (choice.rule)
        MESSAGE_SET(binding, cpu_rule, (Binding__CpuRule)choice.rule->rule);
    binding->has_shows_cpus = binding->shows_cpus = choice.verbose;
    return 0;
}

static int parse_mem_bind(const char *text, Binding *binding, struct error *err)
{
    struct choice choice = { .list = &binding->memory_nodes,
                             .list_length = &binding->n_memory_nodes };
    if (parse_choice(memory_keywords, text, &choice, err) < 0)
        return -err->code;
    if (choice.rule)
        MESSAGE_SET(binding, memory_rule, (Binding__MemoryRule)choice.rule->rule);
    else if (choice.prefer)
        MESSAGE_SET(binding, memory_rule, BINDING__MEMORY_RULE__LOCAL);
    binding->has_memory_is_preferred = binding->memory_is_preferred = choice.prefer;
    binding->has_shows_memory = binding->shows_memory = choice.verbose;
    return 0;
}

static int parse_gpu_bind(const char *text, Binding *binding, struct error *err)
{
    struct choice choice = { .list = &binding->gpus, .list_length = &binding->n_gpus };
    if (parse_choice(gpu_keywords, text, &choice, err) < 0)
        return -err->code;
    if (choice.rule) {
        MESSAGE_SET(binding, gpu_rule, (Binding__GpuRule)choice.rule->rule);
        MESSAGE_SET(binding, gpu_count, choice.count);
    }
    binding->has_shows_gpus = binding->shows_gpus = choice.verbose;
    return 0;
}

static bool means_default(const char *level)
{
    return !level || strcmp(level, "*") == 0;
}

static int parse_over_nodes(const char *level, StepRequest *step, struct error *err)
{
    if (strcasecmp(level, "block") == 0) {
        MESSAGE_SET(step, over_nodes, SPREAD__BLOCK);
    } else if (strcasecmp(level, "cyclic") == 0) {
        MESSAGE_SET(step, over_nodes, SPREAD__CYCLIC);
    } else if (strncasecmp(level, "plane=", strlen("plane=")) == 0) {
        MESSAGE_SET(step, over_nodes, SPREAD__PLANE);
        step->has_plane_size = true;
        if (job_parse_count(level + strlen("plane="), &step->plane_size, err) < 0)
            return error_prefix(err, "the size of a plane");
    } else {
        return error_set(err, ENOTSUP,
                         "\"%s\" is not supported over nodes; give block, cyclic or plane=SIZE",
                         level);
    }
    return 0;
}

static int parse_over_sockets(const char *level, Binding *binding, struct error *err)
{
    if (strcasecmp(level, "block") == 0)
        MESSAGE_SET(binding, over_sockets, SPREAD__BLOCK);
    else if (strcasecmp(level, "cyclic") == 0)
        MESSAGE_SET(binding, over_sockets, SPREAD__CYCLIC);
    else if (strcasecmp(level, "fcyclic") == 0)
        MESSAGE_SET(binding, over_sockets, SPREAD__FULLY_CYCLIC);
    else
        return error_set(err, ENOTSUP,
                         "\"%s\" is not supported over sockets; give block, cyclic or fcyclic",
                         level);
    return 0;
}

static int parse_distribution(const char *text, Binding *binding, StepRequest *step,
                              struct error *err)
{
    autofree char *copy = xstrdup(text && *text ? text : "*");
    char *rest = copy;
    const char *nodes = strsep(&rest, ":");
    const char *sockets = strsep(&rest, ":");
    if (!means_default(nodes) && parse_over_nodes(nodes, step, err) < 0)
        return -err->code;
    if (!means_default(sockets) && parse_over_sockets(sockets, binding, err) < 0)
        return -err->code;
    if (!means_default(rest))
        return error_set(err, ENOTSUP,
                         "\"%s\" is not supported over cores; give only NODES[:SOCKETS]", rest);
    return 0;
}

/* What the counts of GPUs imply, unless --gpu-bind says otherwise. */
static void imply_gpu_rule(const struct job_options *job, Binding *binding)
{
    uint64_t per_task = gres_list_gpus(&job->gres.gpus_per_task);
    if (!per_task && !job->request.tasks_per_gpu)
        return;
    MESSAGE_SET(binding, gpu_rule,
                per_task ? BINDING__GPU_RULE__PER_TASK : BINDING__GPU_RULE__SINGLE);
    MESSAGE_SET(binding, gpu_count, (uint32_t)per_task ?: job->request.tasks_per_gpu);
}

int binding_options_parse(const struct job_options *job, const char *cpu_bind, Binding *binding,
                          StepRequest *step, struct error *err)
{
    imply_gpu_rule(job, binding);
    if (parse_cpu_bind(cpu_bind, binding, err) < 0)
        return error_prefix(err, "--cpu-bind");
    if (parse_mem_bind(job->mem_bind, binding, err) < 0)
        return error_prefix(err, "--mem-bind");
    if (parse_gpu_bind(job->gpu_bind, binding, err) < 0)
        return error_prefix(err, "--gpu-bind");
    if (parse_distribution(job->distribution, binding, step, err) < 0)
        return error_prefix(err, "--distribution");
    if (job->tasks_per_socket)
        MESSAGE_SET(binding, tasks_per_socket, job->tasks_per_socket);
    if (job->request.one_thread_per_core) {
        MESSAGE_SET(binding, one_thread_per_core, true);
        MESSAGE_SET(step, one_thread_per_core, true);
    }
    return job_gres_for_step(&job->gres, &job->request, step, err);
}

void binding_options_clear(Binding *binding)
{
    binding_list_clear(&binding->cpus, &binding->n_cpus);
    binding_list_clear(&binding->memory_nodes, &binding->n_memory_nodes);
    binding_list_clear(&binding->gpus, &binding->n_gpus);
}

int binding_check_distribution(const char *value, void *field, struct error *err)
{
    Binding binding = BINDING__INIT;
    StepRequest step = STEP_REQUEST__INIT;
    return parse_distribution(value, &binding, &step, err) ?: option_text(value, field, err);
}

int binding_check_gpu_bind(const char *value, void *field, struct error *err)
{
    cleanup_with(binding_options_clear) Binding binding = BINDING__INIT;
    return parse_gpu_bind(value, &binding, err) ?: option_text(value, field, err);
}

int binding_check_mem_bind(const char *value, void *field, struct error *err)
{
    cleanup_with(binding_options_clear) Binding binding = BINDING__INIT;
    return parse_mem_bind(value, &binding, err) ?: option_text(value, field, err);
}
