#include "cli/job_gres.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/message.h"
#include "common/units.h"

#define GPU "gpu"

enum {
    MAX_COUNT = INT32_MAX
};

static bool is_gpu(const GresRequest *item)
{
    return strcmp(item->name, GPU) == 0;
}

uint64_t gres_list_gpus(const struct gres_list *list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        sum += is_gpu(&list->items[i]) ? list->items[i].count : 0;
    return sum;
}

/* Digits with at most a multiplier, unlike a type such as 1g.10gb or 2080ti. */
static bool is_amount(const char *text)
{
    const char *rest = text + strspn(text, "0123456789");
    return rest > text && (!*rest || (!rest[1] && strchr("kmgtp", tolower((unsigned char)*rest))));
}

static int parse_amount(char *text, uint64_t most, uint64_t *out, struct error *err)
{
    static const char multipliers[] = "kmgtp";
    char *suffix = text + strspn(text, "0123456789");
    long shift = 0;
    if (*suffix)
        shift = 10 * (strchr(multipliers, tolower((unsigned char)*suffix)) - multipliers + 1);
    *suffix = '\0';
    if (parse_count(text, 0, most >> shift, out, err) < 0)
        return -err->code;
    *out <<= shift;
    return 0;
}

static bool is_name(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_.+-", *c))
            return false;
    return isalnum((unsigned char)*text);
}

/* Cuts up NAME[:TYPE][:COUNT], from which the item then borrows. */
static int parse_item(char *text, GresRequest *item, struct error *err)
{
    item->name = strsep(&text, ":");
    item->count = 1;
    if (text && (strchr(text, ':') || !is_amount(text)))
        item->type = strsep(&text, ":");
    if (!is_name(item->name) || is_amount(item->name) || (item->type && !is_name(item->type)) ||
        (text && !is_amount(text)))
        return error_set(err, EINVAL,
                         "it is not of the form NAME[:TYPE][:COUNT], as gpu:a100:2 is");
    return text ? parse_amount(text, is_gpu(item) ? MAX_COUNT : INT64_MAX, &item->count, err) : 0;
}

static bool is_same_kind(const GresRequest *a, const GresRequest *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->type ?: "", b->type ?: "") == 0;
}

static int add_item(struct gres_list *list, char *text, GresRequest__Per per, struct error *err)
{
    GresRequest item = GRES_REQUEST__INIT;
    item.per = per;
    if (parse_item(text, &item, err) < 0)
        return -err->code;
    for (size_t i = 0; i < list->count; i++)
        if (is_same_kind(&list->items[i], &item))
            return error_set(err, EINVAL, "it comes twice; give one count");
    if (list->count == MAX_GRES_ITEMS)
        return error_set(err, E2BIG, "the list may have at most %d items", MAX_GRES_ITEMS);
    list->items[list->count++] = item;
    return 0;
}

/* Nameless if the list does not mention GPUs. It has a type only if all of them do. */
static GresRequest sum_gpus(const struct gres_list *list)
{
    GresRequest sum = GRES_REQUEST__INIT;
    for (size_t i = 0; i < list->count; i++) {
        if (!is_gpu(&list->items[i]))
            continue;
        char *type = sum.name ? NULL : list->items[i].type;
        sum = list->items[i];
        sum.type = type;
    }
    sum.count = gres_list_gpus(list);
    return sum;
}

static int parse_list(struct job_gres *gres, struct gres_list *list, const char *value,
                      GresRequest__Per per, struct error *err)
{
    bool has_names = list == &gres->gres;
    autowords struct words items = { 0 };
    if (option_words(has_names && strcasecmp(value, "none") == 0 ? GPU ":0" : value, &items, err) <
        0)
        return -err->code;
    *list = (struct gres_list){ .text = value };
    for (size_t i = 0; i < items.count; i++) {
        const char *item = items.items[i];
        const char *colon = strrchr(item, ':');
        if (!has_names && !is_amount(colon ? colon + 1 : item))
            return error_set(err, EINVAL, "\"%s\" is not of the form [TYPE:]COUNT", item);
        if (has_names && strncmp(item, "gres/", strlen("gres/")) == 0)
            item += strlen("gres/");
        char *text = xasprintf("%s%s", has_names ? "" : GPU ":", item);
        words_take(&gres->texts, text);
        if (add_item(list, text, per, err) < 0)
            return error_prefix(err, "\"%s\"", item);
    }
    if (sum_gpus(list).name)
        gres->latest_gpus = sum_gpus(list);
    return 0;
}

int job_parse_gres(const char *value, void *field, struct error *err)
{
    struct job_gres *gres = field;
    return parse_list(gres, &gres->gres, value, GRES_REQUEST__PER__NODE, err);
}

int job_parse_gpus(const char *value, void *field, struct error *err)
{
    struct job_gres *gres = field;
    return parse_list(gres, &gres->gpus, value, GRES_REQUEST__PER__JOB, err);
}

int job_parse_gpus_per_node(const char *value, void *field, struct error *err)
{
    struct job_gres *gres = field;
    return parse_list(gres, &gres->gpus_per_node, value, GRES_REQUEST__PER__NODE, err);
}

int job_parse_gpus_per_task(const char *value, void *field, struct error *err)
{
    struct job_gres *gres = field;
    return parse_list(gres, &gres->gpus_per_task, value, GRES_REQUEST__PER__TASK, err);
}

static int settle_nodes(uint64_t total, uint64_t per_node, JobRequest *request, struct error *err)
{
    uint64_t nodes = total / per_node;
    if (total % per_node ||
        (request->min_nodes && (nodes < request->min_nodes || nodes > request->max_nodes)))
        return error_set(err, EINVAL,
                         "--gpus=%" PRIu64 " is not the number of nodes times the %" PRIu64
                         " GPUs on each; leave one of them out",
                         total, per_node);
    request->min_nodes = request->max_nodes = (uint32_t)nodes;
    return 0;
}

/* `whole` GPUs must serve `*tasks` tasks, which are as many as they can serve if not given. */
static int settle_tasks(uint64_t whole, uint64_t per_task, uint32_t *tasks, struct error *err)
{
    if (whole < per_task * (*tasks ?: 1))
        return error_set(err, EINVAL,
                         "--gpus-per-task=%" PRIu64 " needs %" PRIu64
                         " GPUs where the other options give %" PRIu64,
                         per_task, per_task * (*tasks ?: 1), whole);
    *tasks = *tasks ?: (uint32_t)(whole / per_task);
    return 0;
}

static int settle_counts(uint64_t total, uint64_t per_node, uint64_t per_task, JobRequest *request,
                         struct error *err)
{
    if (total && per_node && settle_nodes(total, per_node, request, err) < 0)
        return -err->code;
    if (per_task && per_node)
        return settle_tasks(per_node, per_task, &request->tasks_per_node, err);
    if (per_task && total)
        return settle_tasks(total, per_task, &request->tasks, err);
    return 0;
}

static int check_per_gpu_options(const JobRequest *request, bool has_gpus, bool per_task,
                                 struct error *err)
{
    const char *needy = request->tasks_per_gpu        ? "ntasks-per-gpu"
                        : request->cpus_per_gpu       ? "cpus-per-gpu"
                        : request->memory_per_gpu_mib ? "mem-per-gpu"
                                                      : NULL;
    if (needy && !has_gpus)
        return error_set(err, EINVAL, "--%s needs GPUs; ask for them with --gpus or --gres", needy);
    if (request->tasks_per_gpu && (per_task || request->tasks_per_node))
        return error_set(err, EINVAL, "--ntasks-per-gpu and --%s exclude each other; keep one",
                         per_task ? "gpus-per-task" : "ntasks-per-node");
    if (request->cpus_per_gpu && request->cpus_per_task)
        return error_set(err, EINVAL,
                         "--cpus-per-gpu and --cpus-per-task exclude each other; keep one");
    return 0;
}

/* With no count of GPUs, --ntasks-per-gpu derives one from the tasks. */
static void imply_gpus(struct job_gres *gres, const JobRequest *request)
{
    if (gres->latest_gpus.count || !request->tasks_per_gpu || !request->tasks)
        return;
    gres_request__init(&gres->latest_gpus);
    gres->latest_gpus.name = GPU;
    gres->latest_gpus.per = GRES_REQUEST__PER__JOB;
    gres->latest_gpus.count = (request->tasks - 1) / request->tasks_per_gpu + 1;
    gres->gpus.items[0] = gres->latest_gpus;
    gres->gpus.count = 1;
}

/* Of the lists that count GPUs, the request gets the first. The others may name their type. */
static int keep_gpus(struct gres_list *const *lists, size_t count, JobRequest *request,
                     struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        GresRequest sum = sum_gpus(lists[i]);
        if (request->n_gres && sum.count && sum.type) {
            GresRequest *kept = request->gres[0];
            if (request->n_gres > 1 || (kept->type && strcmp(kept->type, sum.type) != 0))
                return error_set(err, EINVAL, "the options name different types of GPU");
            kept->type = sum.type;
        }
        if (request->n_gres)
            continue;
        for (size_t j = 0; j < lists[i]->count; j++)
            if (is_gpu(&lists[i]->items[j]) && lists[i]->items[j].count)
                request->gres[request->n_gres++] = &lists[i]->items[j];
    }
    return 0;
}

int job_gres_settle(struct job_gres *gres, JobRequest *request, struct error *err)
{
    imply_gpus(gres, request);
    uint64_t in_gres = gres_list_gpus(&gres->gres);
    uint64_t per_node = gres_list_gpus(&gres->gpus_per_node) ?: in_gres;
    uint64_t total = gres_list_gpus(&gres->gpus);
    uint64_t per_task = gres_list_gpus(&gres->gpus_per_task);
    if (in_gres && in_gres != per_node)
        return error_set(err, EINVAL, "--gres and --gpus-per-node disagree; keep one");
    if (check_per_gpu_options(request, total || per_node || per_task, per_task, err) < 0 ||
        settle_counts(total, per_node, per_task, request, err) < 0)
        return -err->code;

    /* A total that the tasks use up is asked for by task, so that it lies where they do. */
    bool by_task = total == per_task * request->tasks;
    struct gres_list *lists[] = { &gres->gres, &gres->gpus_per_node,
                                  by_task ? &gres->gpus_per_task : &gres->gpus,
                                  by_task ? &gres->gpus : &gres->gpus_per_task };
    request->gres = gres->settled;
    request->n_gres = 0;
    if (keep_gpus(lists, ARRAY_LENGTH(lists), request, err) < 0)
        return -err->code;
    for (size_t i = 0; i < gres->gres.count; i++)
        if (!is_gpu(&gres->gres.items[i]) && gres->gres.items[i].count)
            request->gres[request->n_gres++] = &gres->gres.items[i];
    return 0;
}

static uint32_t clamp_count(uint64_t count)
{
    return count < MAX_COUNT ? (uint32_t)count : MAX_COUNT;
}

static void derive_tasks(const struct job_gres *gres, const JobRequest *request, StepRequest *step)
{
    const GresRequest *gpus = &gres->latest_gpus;
    uint64_t per_task = gres_list_gpus(&gres->gpus_per_task);
    uint32_t tasks =
        clamp_count(per_task ? gpus->count / per_task : gpus->count * request->tasks_per_gpu);
    if (!tasks || step->tasks || step->tasks_per_node)
        return;
    if (gpus->per == GRES_REQUEST__PER__JOB)
        MESSAGE_SET(step, tasks, tasks);
    else if (gpus->per == GRES_REQUEST__PER__NODE)
        MESSAGE_SET(step, tasks_per_node, tasks);
}

/* How many tasks share step->gpus->count GPUs. */
static uint32_t tasks_sharing(const StepRequest *step)
{
    uint32_t nodes = step->min_nodes ?: 1;
    if (step->gpus->per == GRES_REQUEST__PER__TASK)
        return 1;
    if (step->gpus->per == GRES_REQUEST__PER__JOB)
        return step->tasks ?: clamp_count((uint64_t)nodes * (step->tasks_per_node ?: 1));
    return step->tasks_per_node ?: (step->tasks ? (step->tasks - 1) / nodes + 1 : 1);
}

int job_gres_for_step(const struct job_gres *gres, const JobRequest *request, StepRequest *step,
                      struct error *err)
{
    if (!gres->latest_gpus.name)
        return 0;
    step->gpus = (GresRequest *)&gres->latest_gpus;
    derive_tasks(gres, request, step);
    uint64_t gpus = step->gpus->count;
    uint32_t tasks = tasks_sharing(step);
    if (gpus && request->cpus_per_gpu && !step->cpus_per_task)
        MESSAGE_SET(step, cpus_per_task, clamp_count(request->cpus_per_gpu * gpus / tasks) ?: 1);
    if (gpus && request->memory_per_gpu_mib) {
        uint64_t mib = 0;
        if (__builtin_mul_overflow(request->memory_per_gpu_mib, gpus, &mib))
            return error_set(err, ERANGE, "--mem-per-gpu is too large");
        MESSAGE_SET(step, memory_per_cpu_mib, mib / tasks / (step->cpus_per_task ?: 1));
        step->has_memory_per_node_mib = false;
        step->memory_per_node_mib = 0;
    }
    return 0;
}
