#include "cli/binding_options.h"

#include <inttypes.h>

#include "cli/context.h"
#include "common/message.h"
#include "fixtures.h"

static struct job_options job;
static const JobRequest *const request = &job.request;
static struct arguments arguments;
static Binding binding;
static StepRequest step;
static struct error err;

static int apply(const struct words *words)
{
    const struct option_group groups[] = { { job_option_rows, &job }, { 0 } };
    job_options_clear(&job);
    arguments_clear(&arguments);
    if (options_read(groups, words, OPERANDS_END_OPTIONS, NULL, &arguments, &err) < 0)
        return -err.code;
    return options_apply(&arguments, &err);
}

static int parse_job(const struct words *words)
{
    return apply(words) ?: job_options_finish(&job, "job.sh", NULL, &err);
}

static int parse_step(const char *cpu_bind, const struct words *words)
{
    binding_options_clear(&binding);
    binding__init(&binding);
    step_request__init(&step);
    if (apply(words) < 0)
        return -err.code;
    step.tasks = request->tasks;
    return binding_options_parse(&job, cpu_bind, &binding, &step, &err);
}

#define JOB(...) parse_job(WORDS(__VA_ARGS__))
#define STEP(...) parse_step(NULL, WORDS(__VA_ARGS__))
#define CPU_BIND(text) parse_step(text, &(struct words){ 0 })

static char *listed(Binding__Numbers *const *sets, size_t count)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = xmemstream(&text, &length);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < sets[i]->n_numbers; j++)
            fprintf(out, "%s%u", j ? "+" : i ? " " : "", sets[i]->numbers[j]);
    fclose(out);
    return text;
}

#define assert_list(field, expected)                                                               \
    assert_new_string(listed(binding.field, binding.n_##field), expected)

static char *requested_gres(void)
{
    autowords struct words items = { 0 };
    for (size_t i = 0; i < request->n_gres; i++) {
        const GresRequest *gres = request->gres[i];
        words_take(&items, xasprintf("%s:%s:%" PRIu64 "/%s", gres->name, gres->type ?: "",
                                     gres->count, (char *[]){ "node", "job", "task" }[gres->per]));
    }
    return join_with_commas(items.items, items.count);
}

#define assert_gres(expected, ...)                                                                 \
    do {                                                                                           \
        assert_int_equal(JOB(__VA_ARGS__), 0);                                                     \
        assert_new_string(requested_gres(), expected);                                             \
    } while (0)

static void resources_have_a_name_a_type_and_a_count(void **state)
{
    assert_gres("gpu::1/node", "--gres=gpu");
    assert_gres("gpu:2080ti:1/node", "--gres=gpu:2080ti");
    assert_gres("gpu:a100:2/node,gpu:t4:1/node,tmp::2048/node", "--gres=tmp:2K,gpu:a100:2,gpu:t4");
    assert_gres("gpu:1g.10gb:2/job", "--gpus", "1g.10gb:2");
    assert_gres("gpu::2/task", "--gpus-per-task=2");
    assert_gres("gpu::4/node", "--gres=fpga:1", "--gres=gres/gpu:4");
    assert_gres("", "--gres=none");
    assert_gres("", "-G0");
    assert_refused(JOB("--gres=gpu:"), err, "NAME[:TYPE][:COUNT]");
    assert_refused(JOB("--gres=gpu:-1"), err, "NAME[:TYPE][:COUNT]");
    assert_refused(JOB("--gres=gpu:a:b:1"), err, "NAME[:TYPE][:COUNT]");
    assert_refused(JOB("--gres=gpu:1,gpu:2"), err, "twice");
    assert_refused(JOB("--gres=gpu:9P"), err, "--gres");
    assert_refused(JOB("--gpus=a100"), err, "[TYPE:]COUNT");
}

static void two_counts_of_gpus_give_the_nodes_or_the_tasks(void **state)
{
    assert_gres("gpu:a100:4/node", "--gpus=a100:8", "--gpus-per-node=4");
    assert_int_equal(request->min_nodes, 2);
    assert_gres("gpu::2/task", "--gpus=8", "--gpus-per-task=2");
    assert_int_equal(request->tasks, 4);
    assert_gres("gpu::8/job", "--gpus=8", "--gpus-per-task=2", "-n2");
    assert_gres("gpu::4/node", "--gres=gpu:4", "--gpus-per-node=4", "--gpus-per-task=1");
    assert_int_equal(request->tasks_per_node, 4);
    assert_gres("gpu::3/job", "-n5", "--ntasks-per-gpu=2");
}

static void contradictions_are_refused(void **state)
{
    assert_refused(JOB("--gres=gpu:1", "--gpus-per-node=2"), err, "disagree");
    assert_refused(JOB("--gpus=5", "--gpus-per-node=2"), err, "number of nodes");
    assert_refused(JOB("--gpus=4", "--gpus-per-node=2", "-N3"), err, "number of nodes");
    assert_refused(JOB("--gpus=2", "--gpus-per-task=1", "-n3"), err, "needs 3 GPUs");
    assert_refused(JOB("--gpus=t4:2", "--gpus-per-task=a100:1"), err, "different types");
    assert_refused(JOB("--cpus-per-gpu=2"), err, "--cpus-per-gpu needs GPUs");
    assert_refused(JOB("-G1", "--cpus-per-gpu=2", "-c2"), err, "exclude each other");
    assert_refused(JOB("-G1", "--mem-per-gpu=1G", "--mem=1G"), err, "exclude each other");
    assert_refused(JOB("-G1", "--mem-per-cpu=1G", "--mem-per-gpu=1G"), err, "exclude each other");
    assert_refused(JOB("--gpus-per-task=1", "--ntasks-per-gpu=2"), err, "exclude each other");
}

static void amounts_for_each_gpu_reach_the_request(void **state)
{
    assert_int_equal(JOB("-G2", "--cpus-per-gpu=3", "--mem-per-gpu=2G", "--ntasks-per-gpu=3"), 0);
    assert_true(request->has_cpus_per_gpu && request->has_tasks_per_gpu);
    assert_true(request->has_memory_per_gpu_mib && !request->has_memory_per_node_mib);
    assert_int_equal(request->memory_per_gpu_mib, 2048);
}

static void a_step_takes_its_last_count_of_gpus_and_what_follows_from_it(void **state)
{
    assert_int_equal(STEP("-n1"), 0);
    assert_null(step.gpus);
    assert_int_equal(STEP("--gres=none"), 0);
    assert_int_equal(step.gpus->count, 0);
    assert_int_equal(STEP("--gpus-per-node=4", "--gpus=1"), 0);
    assert_true(step.gpus->per == GRES_REQUEST__PER__JOB && step.gpus->count == 1);
    assert_int_equal(STEP("--gpus-per-task=2", "--cpus-per-gpu=3", "--mem-per-gpu=300"), 0);
    assert_true(binding.gpu_rule == BINDING__GPU_RULE__PER_TASK && binding.gpu_count == 2);
    assert_true(step.cpus_per_task == 6 && step.memory_per_cpu_mib == 100);
    assert_int_equal(STEP("-G2", "--ntasks-per-gpu=3"), 0);
    assert_true(binding.gpu_rule == BINDING__GPU_RULE__SINGLE && step.tasks == 6);
    assert_int_equal(STEP("--gpus-per-task=1", "--gpu-bind=none"), 0);
    assert_int_equal(binding.gpu_rule, BINDING__GPU_RULE__ALL_GPUS);
}

static void cpu_bind_has_a_rule_and_a_voice(void **state)
{
    assert_int_equal(CPU_BIND("q"), 0);
    assert_false(binding.has_cpu_rule || binding.shows_cpus);
    assert_int_equal(CPU_BIND("v,no"), 0);
    assert_true(binding.cpu_rule == BINDING__CPU_RULE__UNBOUND && binding.shows_cpus);
    assert_int_equal(CPU_BIND("ldoms,verbose"), 0);
    assert_true(binding.cpu_rule == BINDING__CPU_RULE__MEMORY_NODES && binding.shows_cpus);
    assert_refused(CPU_BIND("boards"), err, "--cpu-bind: \"boards\" is not supported");
    assert_refused(CPU_BIND("cores,threads"), err, "exclude each other");
    assert_refused(CPU_BIND("cores:2"), err, "takes no value");
}

static void lists_have_numbers_masks_and_repeats(void **state)
{
    assert_int_equal(CPU_BIND("map_cpu:3*2,0x10,010,verbose"), 0);
    assert_list(cpus, "3 3 16 10");
    assert_true(binding.shows_cpus);
    assert_int_equal(CPU_BIND("mask_cpu:0x5,c*2,100000000000000001"), 0);
    assert_list(cpus, "0+2 2+3 2+3 0+68");
    assert_refused(CPU_BIND("map_cpu"), err, "needs a value");
    assert_refused(CPU_BIND("map_cpu:0-3"), err, "0-3");
    assert_refused(CPU_BIND("map_cpu:1*0"), err, "after *");
    assert_refused(CPU_BIND("map_cpu:1*8192,2"), err, "at most");
    assert_refused(CPU_BIND("mask_cpu:0x0"), err, "empty");
    assert_refused(CPU_BIND("mask_cpu:0xg"), err, "hexadecimal");
}

static void memory_and_gpus_are_bound_alike(void **state)
{
    assert_int_equal(STEP("--mem-bind=v,prefer,map_mem:1,0", "--gpu-bind=verbose,mask_gpu:3,c"), 0);
    assert_list(memory_nodes, "1 0");
    assert_list(gpus, "0+1 2+3");
    assert_true(binding.memory_is_preferred && binding.shows_memory && binding.shows_gpus);
    assert_int_equal(STEP("--mem-bind=local", "--gpu-bind=single:2"), 0);
    assert_true(binding.memory_rule == BINDING__MEMORY_RULE__LOCAL && binding.gpu_count == 2);
    assert_refused(JOB("--mem-bind=rank"), err, "--mem-bind: \"rank\" is not supported");
    assert_refused(JOB("--gpu-bind=per_task:0"), err, "--gpu-bind");
}

static void a_distribution_is_over_nodes_and_then_sockets(void **state)
{
    assert_int_equal(STEP("-m", "cyclic"), 0);
    assert_true(step.over_nodes == SPREAD__CYCLIC && !binding.has_over_sockets);
    assert_int_equal(STEP("-m", "*:fcyclic"), 0);
    assert_true(!step.has_over_nodes && binding.over_sockets == SPREAD__FULLY_CYCLIC);
    assert_int_equal(STEP("--distribution=plane=4:cyclic"), 0);
    assert_true(step.over_nodes == SPREAD__PLANE && step.plane_size == 4);
    assert_refused(JOB("-m", "arbitrary"), err, "\"arbitrary\" is not supported");
    assert_refused(JOB("-m", "plane=0"), err, "size of a plane");
    assert_refused(JOB("-m", "block:plane=2"), err, "over sockets");
    assert_refused(JOB("-m", "block:block:cyclic"), err, "over cores");
}

static void hints_ask_for_whole_cores(void **state)
{
    assert_int_equal(STEP("--hint=compute_bound"), 0);
    assert_true(step.one_thread_per_core && binding.one_thread_per_core);
    assert_int_equal(JOB("--threads-per-core=1", "--hint=multithread"), 0);
    assert_false(request->one_thread_per_core);
    assert_refused(JOB("--hint=memory_bound"), err, "\"memory_bound\" is not supported");
    assert_refused(JOB("--threads-per-core=0"), err, "--threads-per-core: ");
}

static void a_job_hands_its_own_options_to_its_steps_and_not_its_submitters(void **state)
{
    clearenv();
    setenv("SLURM_JOB_ID", "7", true);
    setenv("SLURM_MEM_BIND", "local", true);
    assert_int_equal(JOB("-mcyclic", "--threads-per-core=1", "-Ga100:2", "--ntasks-per-socket=2"),
                     0);
    automessage JobContext *context = NULL;
    autowords struct words variables = { 0 };
    assert_int_equal(context_build(NULL, &variables, &context, &err), 0);
    job_options_variables(&job, &variables);
    context_set_variables(context, &variables);
    assert_new_string(join_with_commas(context->environment, context->n_environment),
                      "SLURM_DISTRIBUTION=cyclic,SLURM_HINT=nomultithread,SLURM_GPUS=a100:2,"
                      "SLURM_NTASKS_PER_SOCKET=2,SLURM_THREADS_PER_CORE=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resources_have_a_name_a_type_and_a_count),
        cmocka_unit_test(two_counts_of_gpus_give_the_nodes_or_the_tasks),
        cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(amounts_for_each_gpu_reach_the_request),
        cmocka_unit_test(a_step_takes_its_last_count_of_gpus_and_what_follows_from_it),
        cmocka_unit_test(cpu_bind_has_a_rule_and_a_voice),
        cmocka_unit_test(lists_have_numbers_masks_and_repeats),
        cmocka_unit_test(memory_and_gpus_are_bound_alike),
        cmocka_unit_test(a_distribution_is_over_nodes_and_then_sockets),
        cmocka_unit_test(hints_ask_for_whole_cores),
        cmocka_unit_test(a_job_hands_its_own_options_to_its_steps_and_not_its_submitters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
