#include "partitions/policy.h"
#include "sites.h"

#define SITE NODES PARTITION
#define BY_QOS SITE "PreemptType=preempt/qos\n"

/* The name of the QOS, or the refusal. */
static char *choose(const char *text, const char *wanted, uint32_t uid, const char *group)
{
    autosite struct site *site = site_from(text);
    const char *groups[] = { "users", group, NULL };
    const struct qos *qos = NULL;
    struct error err;
    if (qos_choose(site, wanted, uid, "ada", groups, &qos, &err) < 0)
        return xstrdup(err.message);
    return xstrdup(qos->name);
}

static void every_site_has_normal(void **state)
{
    autosite struct site *site = site_from(SITE);
    const struct qos *normal = site_find_qos(site, "normal");
    assert_int_equal(site->qos_count, 1);
    assert_ptr_equal(normal, site->qoses);
    assert_true(normal->usage_factor == 1 && normal->priority == 0 && normal->level == 0);
    assert_false(normal->preempts[0]);
    assert_null(normal->allow_groups[0]);
    assert_null(site_find_qos(site, "foo"));
}

static void a_line_gives_priority_limits_and_a_usage_factor(void **state)
{
    autosite struct site *site = site_from(
        SITE "QOSName=foo Priority=100 GrpJobs=10 GrpTRES=cpu=64,mem=1T,gres/gpu=4,Node=2\n"
             "QOSName=normal UsageFactor=0.5 GrpTRES=cpu=-1 GrpJobs=UNLIMITED\n");
    assert_int_equal(site->qos_count, 2);
    const struct qos *normal = &site->qoses[0], *foo = &site->qoses[1];
    assert_true(normal->usage_factor == 0.5 && !normal->limits.cpus && !normal->limits.jobs);
    assert_true(foo->index == 1 && foo->priority == 100 && foo->usage_factor == 1);
    assert_true(foo->limits.cpus == 64 && foo->limits.memory_mib == 1 << 20);
    assert_true(foo->limits.gpus == 4 && foo->limits.nodes == 2 && foo->limits.jobs == 10);
}

static void a_bad_qos_line_is_refused(void **state)
{
    assert_refused(SITE "QOSName=a\nQOSName=a",
                   ":4: QOSName: QOS a is already defined at site.conf:3");
    assert_refused(SITE "QOSName=", "not a valid name");
    assert_refused("QOSName=a GrpTRES=billing=5", "a limit on \"billing\" is not supported");
    assert_refused("QOSName=a GrpTRES=gres/gpu:a100=1", "\"gres/gpu:a100\" is not supported");
    assert_refused("QOSName=a GrpTRES=cpu", "not a limit");
    assert_refused("QOSName=a GrpTRES=cpu=0", "GrpTRES: cpu: ");
    assert_refused("QOSName=a GrpTRES=mem=lots", "GrpTRES: mem: ");
    assert_refused("QOSName=a GrpTRES=cpu=1,CPU=2", "CPU is given twice");
    assert_refused("QOSName=a GrpJobs=0", "from 1 to");
    assert_refused("QOSName=a MaxWall=5", "\"MaxWall\"; a line that starts with QOSName= takes");
    static const char *const factors[] = { "", ".", "-1", "nan", "inf", "1.2.3", "1000001" };
    for (size_t i = 0; i < ARRAY_LENGTH(factors); i++) {
        autofree char *text = xasprintf("QOSName=a UsageFactor=%s", factors[i]);
        assert_refused(text, "not a number from 0 to");
    }
}

static void the_number_of_qos_is_bounded(void **state)
{
    g_autoptr(GString) text = g_string_new(SITE);
    for (int i = 0; i < 4096; i++)
        g_string_append_printf(text, "QOSName=q%d\n", i);
    assert_refused(text->str, "at most 4096 QOS");
}

static void a_level_is_above_those_of_all_victims(void **state)
{
    autosite struct site *site = site_from(BY_QOS "QOSName=top Preempt=low,foo\n"
                                                  "QOSName=foo Preempt=normal\n"
                                                  "QOSName=normal Preempt=low\n"
                                                  "QOSName=low\n");
    const struct qos *top = site_find_qos(site, "top"), *foo = site_find_qos(site, "foo");
    assert_int_equal(site_find_qos(site, "low")->level, 0);
    assert_int_equal(site->qoses[0].level, 1);
    assert_int_equal(foo->level, 2);
    assert_int_equal(top->level, 3);
    assert_true(top->preempts[foo->index] && foo->preempts[0]);
    assert_false(top->preempts[0] || foo->preempts[top->index]);
}

static void preemption_needs_its_type_and_no_cycle(void **state)
{
    assert_refused(SITE "QOSName=a Preempt=normal",
                   ":3: Preempt: this needs PreemptType=preempt/qos");
    assert_refused(BY_QOS "QOSName=a Preempt=a", ":4: Preempt: a cannot preempt itself");
    assert_refused(BY_QOS "QOSName=a Preempt=nromal", "did you mean normal?");
    assert_refused(BY_QOS "QOSName=normal Preempt=a\nQOSName=a Preempt=b\nQOSName=b Preempt=a",
                   ":5: Preempt: a preempts b, which leads back to a");
}

static void guests_of_a_qos_are_checkpointed_unless_the_file_says_otherwise(void **state)
{
    autosite struct site *site = site_from(BY_QOS "PartitionName=p PreemptMode=CANCEL");
    assert_true(site->preempt_by_qos && !site->preempt_by_tier);
    assert_int_equal(site->partitions[0].preempt_mode, PREEMPT_CHECKPOINT);
    assert_int_equal(site->partitions[1].preempt_mode, PREEMPT_CANCEL);
}

static void a_qos_admits_its_groups_and_root(void **state)
{
    const char *text = SITE "QOSName=foo AllowGroups=foo,bar\nQOSName=low AllowGroups=ALL";
    assert_new_string(choose(text, NULL, 1000, "foo"), "normal");
    assert_new_string(choose(text, "LOW", 1000, NULL), "low");
    assert_new_string(choose(text, "foo", 1000, "bar"), "foo");
    assert_new_string(choose(text, "foo", 0, NULL), "foo");
    autofree char *refusal = choose(text, "foo", 1000, NULL);
    assert_contains(refusal, "QOS foo is for members of the groups foo, bar, and ada is not one");
    autofree char *closed = choose(SITE "QOSName=normal AllowGroups=foo", NULL, 1000, NULL);
    assert_contains(closed, "QOS normal is for members of the group foo");
}

static void an_unknown_qos_is_refused_with_help(void **state)
{
    assert_new_string(choose(SITE, "norml", 0, NULL),
                      "there is no QOS \"norml\"; did you mean normal?");
    assert_new_string(choose(SITE "QOSName=low", "urgent\n", 1000, NULL),
                      "there is no QOS \"urgent?\"; this site has normal, low");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_site_has_normal),
        cmocka_unit_test(a_line_gives_priority_limits_and_a_usage_factor),
        cmocka_unit_test(a_bad_qos_line_is_refused),
        cmocka_unit_test(the_number_of_qos_is_bounded),
        cmocka_unit_test(a_level_is_above_those_of_all_victims),
        cmocka_unit_test(preemption_needs_its_type_and_no_cycle),
        cmocka_unit_test(guests_of_a_qos_are_checkpointed_unless_the_file_says_otherwise),
        cmocka_unit_test(a_qos_admits_its_groups_and_root),
        cmocka_unit_test(an_unknown_qos_is_refused_with_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
