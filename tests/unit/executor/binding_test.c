#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "executor/steps/binding_plan.h"
#include "machines.h"

#define RULE(name) .cpu_rule = BINDING__CPU_RULE__##name
#define OVER_SOCKETS(spread) .has_over_sockets = true, .over_sockets = SPREAD__##spread
#define MEMORY(name) .memory_rule = BINDING__MEMORY_RULE__##name
#define GPUS(name) .gpu_rule = BINDING__GPU_RULE__##name
#define SET(...)                                                                                   \
    &(Binding__Numbers)                                                                            \
    {                                                                                              \
        .numbers = (uint32_t[]){ __VA_ARGS__ },                                                    \
        .n_numbers = sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t)                        \
    }
#define LIST(field, ...)                                                                           \
    .field = (Binding__Numbers *[]){ __VA_ARGS__ },                                                \
    .n_##field = sizeof((Binding__Numbers *[]){ __VA_ARGS__ }) / sizeof(void *)

/* A step that has all of its job's one node, unless a test changes that. */
static uint32_t counting[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
static Lodging *lodging;
static StepNode node;
static StepLayout layout = { .nodes = (StepNode *[]){ &node }, .n_nodes = 1 };
static JobContext context;
static RunTasks run = { .layout = &layout, .context = &context };
static struct binding_plan *plan;
static struct error err;

static int end_job(void **state)
{
    binding_plan_free(take_pointer(&plan));
    message_free(take_pointer(&lodging));
    return 0;
}

static void start_job(const char *machine, unsigned cpus)
{
    end_job(NULL);
    lodging = lodging_on(machine, cpus);
    lodging_add_share(lodging, 1, cpus);
    node = (StepNode){ .ranks = counting, .cpus = counting, .n_cpus = cpus, .gpus = counting };
    context.n_environment = 0;
}

static void add_gpu(char *visible_as, uint32_t index, uint32_t first_near, uint32_t near_count)
{
    Gpu gpu = GPU__INIT;
    gpu.visible_as = visible_as;
    gpu.index = index;
    gpu.near_cpus = counting + first_near;
    gpu.n_near_cpus = near_count;
    APPEND_COPY(lodging, gpus, &gpu);
    node.n_gpus++;
}

static int make_plan(unsigned tasks, unsigned cpus_per_task, Binding *binding)
{
    binding_plan_free(take_pointer(&plan));
    node.n_ranks = tasks;
    layout.cpus_per_task = cpus_per_task;
    run.binding = binding;
    return binding_plan_new(lodging, &run, &plan, &err);
}

/* One set of each task's place, with spaces between; or else the error. */
static char *planned(size_t offset, unsigned tasks, unsigned cpus_per_task, Binding *binding)
{
    if (make_plan(tasks, cpus_per_task, binding) < 0)
        return xstrdup(err.message);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < tasks; i++) {
        autofree char *set = id_set_format((void *)((char *)&plan->places[i] + offset));
        g_string_append_printf(text, "%s%s", i ? " " : "", set);
    }
    return g_string_free(text, false);
}

#define assert_places(field, expected, tasks, cpus_per_task, ...)                                  \
    assert_new_string(                                                                             \
        planned(offsetof(struct place, field), tasks, cpus_per_task, &(Binding){ __VA_ARGS__ }),   \
        expected)
#define assert_cpus(...) assert_places(cpus, __VA_ARGS__)

static void tasks_are_bound_unasked_if_they_fill_the_step_or_say_their_size(void **state)
{
    start_job(TWO_SOCKETS, 4);
    assert_cpus("0 1 2 3", 4, 1, RULE(AUTOMATIC));
    assert_cpus("0-1 2-3", 2, 2, RULE(AUTOMATIC));
    assert_cpus("0-3 0-3", 2, 1, RULE(AUTOMATIC));
    assert_cpus("0-3", 1, 2, RULE(AUTOMATIC));
    assert_cpus("0-3 0-3 0-3", 3, 2, RULE(AUTOMATIC));
    assert_cpus("0-3 0-3", 2, 2, RULE(UNBOUND));
    context.environment = (char *[]){ "SLURM_CPUS_PER_TASK=1" };
    context.n_environment = 1;
    assert_cpus("0 1", 2, 1, RULE(AUTOMATIC));
}

static void tasks_go_by_core_or_by_socket(void **state)
{
    start_job(TWO_SOCKETS, 8);
    assert_cpus("0 1 2 3", 4, 1, RULE(CORES));
    assert_cpus("0 4 1 5", 4, 1, RULE(CORES), OVER_SOCKETS(CYCLIC));
    assert_cpus("0-1 4-5 2-3", 3, 2, OVER_SOCKETS(CYCLIC));
    assert_cpus("0,4 1,5", 2, 2, OVER_SOCKETS(FULLY_CYCLIC));
    assert_cpus("0 1 4 5", 4, 1, .tasks_per_socket = 2);
    start_job(FOUR_SOCKETS_SMT, 16);
    assert_cpus("0-1 4-5 8-9 12-13 2-3", 5, 1, RULE(CORES), OVER_SOCKETS(CYCLIC));
}

static void a_task_spans_sockets_only_if_it_must(void **state)
{
    start_job(TWO_SOCKETS, 8);
    assert_cpus("0-2 4-6", 2, 3, RULE(AUTOMATIC));
    start_job("pack:2 core:3 pu:1", 6);
    assert_cpus("0-1 3-4 2,5", 3, 2, RULE(AUTOMATIC));
}

static void threads_get_a_core_each_before_any_core_is_shared(void **state)
{
    start_job(TWO_SOCKETS_SMT, 8);
    assert_cpus("0,2 4,6", 2, 2, RULE(AUTOMATIC));
    assert_cpus("0-2 4-6", 2, 3, RULE(AUTOMATIC));
    assert_cpus("0-1 2-3 4-5 6-7", 4, 2, RULE(AUTOMATIC));
    assert_cpus("0 2 4 6", 4, 1, RULE(AUTOMATIC));
    assert_cpus("0 1 2 4 6", 5, 1, RULE(THREADS));
    start_job(TWO_SOCKETS_SMT_APART, 8);
    assert_cpus("0-1 2-3", 2, 2, RULE(AUTOMATIC));
    assert_cpus("0,4 1,5 2,6 3,7", 4, 2, RULE(AUTOMATIC));
}

static void one_thread_per_core_leaves_the_others_idle(void **state)
{
    start_job(TWO_SOCKETS_SMT, 8);
    assert_cpus("0,2,4,6", 1, 4, .one_thread_per_core = true);
    assert_cpus("0,2 4,6", 2, 2, RULE(CORES), .one_thread_per_core = true);
    assert_cpus("0-7", 1, 1, RULE(UNBOUND), .one_thread_per_core = true);
}

static void sockets_and_memory_nodes_are_shared_out_evenly(void **state)
{
    start_job(FOUR_MEMORY_NODES, 8);
    assert_cpus("0-3 4-7", 2, 1, RULE(SOCKETS));
    assert_cpus("0-3 0-3 4-7 4-7", 4, 1, RULE(SOCKETS));
    assert_cpus("0-3 0-3", 2, 1, RULE(SOCKETS), OVER_SOCKETS(BLOCK));
    assert_cpus("0-1 2-3 4-5 6-7", 4, 1, RULE(MEMORY_NODES));
}

static void an_uneven_node_is_filled_without_sharing(void **state)
{
    start_job(UNEVEN, 7);
    assert_cpus("0-1 5 2-3 6 4", 5, 1, RULE(CORES), OVER_SOCKETS(CYCLIC));
    assert_cpus("0 5 1 6 2 3 4", 7, 1, OVER_SOCKETS(CYCLIC));
    assert_cpus("0-4 5-6", 2, 1, RULE(SOCKETS));
    assert_places(memory_nodes, "0 2", 2, 1, RULE(SOCKETS), MEMORY(LOCAL));
}

static void every_cpu_goes_to_one_task_whatever_the_shape(void **state)
{
    const char *machines[] = { TWO_SOCKETS, TWO_SOCKETS_SMT_APART, FOUR_SOCKETS_SMT, UNEVEN };
    const Spread spreads[] = { SPREAD__BLOCK, SPREAD__CYCLIC, SPREAD__FULLY_CYCLIC };
    const unsigned cpus = 7;
    for (size_t i = 0; i < ARRAY_LENGTH(machines) * ARRAY_LENGTH(spreads); i++) {
        start_job(machines[i / ARRAY_LENGTH(spreads)], cpus);
        Binding binding = { RULE(THREADS), .over_sockets = spreads[i % ARRAY_LENGTH(spreads)] };
        for (unsigned each = 1; each <= cpus; each++) {
            for (unsigned tasks = 1; tasks * each <= cpus; tasks++) {
                assert_int_equal(make_plan(tasks, each, &binding), 0);
                struct id_set all = { 0 };
                for (unsigned task = 0; task < tasks; task++) {
                    assert_int_equal(id_set_count(&plan->places[task].cpus), each);
                    all.words[0] |= plan->places[task].cpus.words[0];
                }
                assert_int_equal(id_set_count(&all), tasks * each);
            }
        }
    }
}

static void more_tasks_than_real_cpus_start_over(void **state)
{
    start_job("core:2 pu:1", 4);
    assert_cpus("0 1 0 1 0", 5, 1, RULE(CORES));
    assert_cpus("0-1 0-1 0-1 0-1", 4, 1, RULE(AUTOMATIC));
}

static void a_step_keeps_to_its_own_part_of_the_job(void **state)
{
    start_job(TWO_SOCKETS, 8);
    node.cpus = counting + 5;
    node.n_cpus = 2;
    assert_cpus("5-6", 1, 1, RULE(SOCKETS));
    assert_cpus("6 5-6 6", 3, 1, RULE(LISTED), LIST(cpus, SET(6), SET(5, 6)));
    assert_cpus("--cpu-bind names CPU 4, but on this node the step has 5-6", 1, 1, RULE(LISTED),
                LIST(cpus, SET(4, 5)));
    assert_cpus("--cpu-bind lists no CPU for a task", 1, 1, RULE(LISTED));
    node.n_cpus = 4;
    assert_cpus("the step's layout does not fit what the job has here", 1, 1, RULE(CORES));
}

static void memory_is_local_or_listed(void **state)
{
    start_job(TWO_SOCKETS, 8);
    assert_places(memory_nodes, "0 1 0", 3, 1, OVER_SOCKETS(CYCLIC), MEMORY(LOCAL));
    assert_places(memory_nodes, "0-1", 1, 1, MEMORY(LOCAL));
    assert_places(memory_nodes, "", 1, 1, MEMORY(ANYWHERE));
    assert_places(memory_nodes, "1 0", 2, 1, MEMORY(LISTED_NODES),
                  LIST(memory_nodes, SET(1), SET(0)));
    assert_places(memory_nodes, "--mem-bind names NUMA node 2, but on this node the step has 0-1",
                  1, 1, MEMORY(LISTED_NODES), LIST(memory_nodes, SET(2)));
}

static void gpus_are_dealt_out_near_their_tasks(void **state)
{
    start_job(TWO_SOCKETS, 8);
    add_gpu("0", 0, 4, 4);
    add_gpu("1", 1, 4, 4);
    add_gpu("2", 2, 0, 4);
    add_gpu("3", 3, 0, 4);
    assert_places(gpus, "0-3 0-3", 2, 4, GPUS(ALL_GPUS));
    assert_places(gpus, "2-3 0-1", 2, 4, GPUS(CLOSEST));
    assert_places(gpus, "2 3 0 1", 4, 2, GPUS(PER_TASK), .gpu_count = 1);
    assert_places(gpus, "0-1 2-3 0-1", 3, 1, GPUS(PER_TASK), .gpu_count = 2);
    assert_places(gpus, "2 2 3 3 0 0 1 1", 8, 1, GPUS(SINGLE), .gpu_count = 2);
    node.gpus = counting + 2;
    node.n_gpus = 2;
    assert_places(gpus, "2-3 2-3", 2, 4, GPUS(CLOSEST));
    assert_places(gpus, "3 2", 2, 1, GPUS(LISTED_GPUS), LIST(gpus, SET(1), SET(0)));
    assert_places(gpus, "--gpu-bind names GPU 2, but on this node the step has 0-1", 1, 1,
                  GPUS(LISTED_GPUS), LIST(gpus, SET(2)));
}

static void verbose_draws_the_whole_machine(void **state)
{
    start_job(UNEVEN, 7);
    add_gpu("0", 3, 0, 0);
    Binding binding = { RULE(CORES), OVER_SOCKETS(CYCLIC), MEMORY(LOCAL) };
    assert_int_equal(make_plan(2, 1, &binding), 0);
    assert_new_string(binding_describe(plan, 1), "");
    binding.shows_cpus = binding.shows_memory = binding.shows_gpus = true;
    assert_new_string(binding_describe(plan, 1),
                      "[n1] rank 1 bound to socket 1[core 0]: [. . .][B .] CPU 5\n"
                      "[n1] rank 1 takes memory only from NUMA node 2\n"
                      "[n1] rank 1 sees GPU 3\n");
    assert_int_equal(make_plan(1, 1, &(Binding){ .shows_cpus = true }), 0);
    assert_new_string(
        binding_describe(plan, 0),
        "[n1] rank 0 may use socket 0[core 0-2], socket 1[core 0-1]: [B B B][B B] CPU 0-6\n");
}

static void start_job_on_this_cpu(void)
{
    start_job("pu:1", 1);
    assert_int_equal(getcpu(&lodging->cpus[0]->number, &lodging->cpus[0]->memory_node), 0);
}

/* What a process finds once it has entered the plan. */
static char *entered(unsigned task)
{
    enum {
        SIZE = 4096
    };
    char *shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        cpu_set_t cpus;
        setenv("CUDA_VISIBLE_DEVICES", "inherited", true);
        setenv("SLURM_GPUS_ON_NODE", "9", true);
        if (binding_enter(plan, task, &err) < 0 || sched_getaffinity(0, sizeof cpus, &cpus) < 0)
            snprintf(shared, SIZE, "%s", err.message);
        else
            snprintf(shared, SIZE, "cpus=%d visible=%s step=%s count=%s", CPU_COUNT(&cpus),
                     getenv("CUDA_VISIBLE_DEVICES") ?: "unset",
                     getenv("SLURM_STEP_GPUS") ?: "unset", getenv("SLURM_GPUS_ON_NODE") ?: "unset");
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    char *text = xstrdup(shared);
    munmap(shared, SIZE);
    return text;
}

static void a_task_is_told_of_gpus_only_where_its_job_has_some(void **state)
{
    Binding binding = { GPUS(PER_TASK), .gpu_count = 1 };
    start_job_on_this_cpu();
    assert_int_equal(make_plan(2, 1, &binding), 0);
    assert_new_string(entered(1), "cpus=1 visible=inherited step=unset count=unset");
    add_gpu("0", 4, 0, 0);
    add_gpu("MIG-b", 6, 0, 0);
    assert_int_equal(make_plan(2, 1, &binding), 0);
    assert_new_string(entered(1), "cpus=1 visible=MIG-b step=4,6 count=2");
    node.n_gpus = 0;
    assert_int_equal(make_plan(2, 1, &binding), 0);
    assert_new_string(entered(1), "cpus=1 visible= step= count=0");
}

static void a_cpu_that_the_kernel_refuses_is_named(void **state)
{
    start_job("pu:1", 1);
    lodging->cpus[0]->number = ID_LIMIT - 1;
    assert_int_equal(make_plan(1, 1, &(Binding){ RULE(CORES) }), 0);
    assert_new_string(entered(0), "cannot bind the task to CPU 8191: Invalid argument");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(tasks_are_bound_unasked_if_they_fill_the_step_or_say_their_size,
                                  end_job),
        cmocka_unit_test_teardown(tasks_go_by_core_or_by_socket, end_job),
        cmocka_unit_test_teardown(a_task_spans_sockets_only_if_it_must, end_job),
        cmocka_unit_test_teardown(threads_get_a_core_each_before_any_core_is_shared, end_job),
        cmocka_unit_test_teardown(one_thread_per_core_leaves_the_others_idle, end_job),
        cmocka_unit_test_teardown(sockets_and_memory_nodes_are_shared_out_evenly, end_job),
        cmocka_unit_test_teardown(an_uneven_node_is_filled_without_sharing, end_job),
        cmocka_unit_test_teardown(every_cpu_goes_to_one_task_whatever_the_shape, end_job),
        cmocka_unit_test_teardown(more_tasks_than_real_cpus_start_over, end_job),
        cmocka_unit_test_teardown(a_step_keeps_to_its_own_part_of_the_job, end_job),
        cmocka_unit_test_teardown(memory_is_local_or_listed, end_job),
        cmocka_unit_test_teardown(gpus_are_dealt_out_near_their_tasks, end_job),
        cmocka_unit_test_teardown(verbose_draws_the_whole_machine, end_job),
        cmocka_unit_test_teardown(a_task_is_told_of_gpus_only_where_its_job_has_some, end_job),
        cmocka_unit_test_teardown(a_cpu_that_the_kernel_refuses_is_named, end_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
