#include "cli/job_list.h"

#include "cli/slurm/job_text.h"
#include "common/message.h"
#include "fixtures.h"

static struct job_filter filter;
static struct error err;

/* The ids that pass the filter, which is then cleared. Job 5 is parked; array 7 has task 1
 * running as job 8, and tasks 2 to 5 waiting. */
static char *selected(void)
{
    struct sample_job parked, waiting, task;
    sample_job_init(&parked, 5);
    sample_job_start(&parked, 1);
    sample_job_park(&parked, 2);
    parked.request.name = "solve";
    sample_job_init(&waiting, 7);
    waiting.status.array_tasks = "2-5";
    sample_job_init(&task, 7);
    sample_job_start(&task, 1);
    task.status.id = 8;
    MESSAGE_SET(&task.status, array_task, 1);
    Reply reply = REPLY__INIT;
    reply.jobs = (JobInfo *[]){ &parked.info, &waiting.info, &task.info };
    reply.n_jobs = 3;

    struct job_list list = { 0 };
    job_list_add_page(&list, &filter, &reply);
    autowords struct words ids = { 0 };
    struct cell cell = { 0 };
    for (size_t i = 0; i < list.count; i++)
        words_add(&ids, job_text_id(&list.rows[i], &cell));
    cell_clear(&cell);
    job_list_clear(&list);
    job_filter_clear(&filter);
    return join_with_commas(ids.items, ids.count);
}

static char *with(option_parser *parse, const char *value, void *field)
{
    assert_int_equal(parse(value, field, &err), 0);
    return selected();
}

static void ids_select_jobs_arrays_and_tasks(void **state)
{
    assert_new_string(with(option_job_ids, "7", &filter.ids), "7_[2-5],7_1");
    assert_new_string(with(option_job_ids, "8,5,5", &filter.ids), "5,7_1");
    assert_new_string(with(option_job_ids, "7_3", &filter.ids), "7_3");
    assert_new_string(with(option_job_ids, "7_5,7_[1-2,9%3]", &filter.ids), "7_[2,5],7_1");
    assert_new_string(with(option_job_ids, "7_3,7", &filter.ids), "7_[2-5],7_1");
    assert_new_string(with(option_job_ids, "5_0,8_1,7_9", &filter.ids), "");
}

static void arrays_unfold_into_their_tasks(void **state)
{
    filter.unfold_arrays = true;
    assert_new_string(selected(), "5,7_2,7_3,7_4,7_5,7_1");
}

static void a_state_means_what_the_command_shows(void **state)
{
    assert_new_string(with(option_states, "s,running", &filter.states), "5,7_1");
    assert_new_string(with(option_states, "PD", &filter.states), "7_[2-5]");
    filter.scope = LIST_JOBS__SCOPE__HISTORY;
    assert_new_string(with(option_states, "PD", &filter.states), "5,7_[2-5]");
    assert_new_string(with(option_states, "STOPPED", &filter.states), "");
}

static void a_parked_job_is_on_no_node(void **state)
{
    assert_new_string(with(option_nodes, "n[1-2]", &filter.nodes), "7_1");
}

static void names_partitions_and_accounts_filter(void **state)
{
    assert_new_string(with(option_words, "solve,other", &filter.names), "5");
    assert_new_string(with(option_words, "cpu", &filter.partitions), "5,7_[2-5],7_1");
    assert_new_string(with(option_words, "gpu", &filter.partitions), "");
    assert_new_string(with(option_words, "lab", &filter.accounts), "");
}

static void bad_filters_are_refused(void **state)
{
    const char *ids[] = { "x", "0", "7_", "7_[]", "7_[1", "4294967296", "7.0" };
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
        assert_refused(option_job_ids(ids[i], &filter.ids, &err), err, "Invalid job id");
    assert_refused(option_states("runing", &filter.states, &err), err, "did you mean RUNNING?");
    assert_refused(option_users("no such user", &filter.users, &err), err, "Invalid user");
    assert_refused(option_users("", &filter.users, &err), err, "empty");
    job_filter_clear(&filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_select_jobs_arrays_and_tasks),
        cmocka_unit_test(arrays_unfold_into_their_tasks),
        cmocka_unit_test(a_state_means_what_the_command_shows),
        cmocka_unit_test(a_parked_job_is_on_no_node),
        cmocka_unit_test(names_partitions_and_accounts_filter),
        cmocka_unit_test(bad_filters_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
