#include "cli/slurm/update.h"

#include "fixtures.h"

static struct node_update update;
static struct error err;

#define PARSE(...) node_update_parse(WORDS(__VA_ARGS__), &update, &err)

static void keys_come_in_any_order_and_case(void **state)
{
    assert_int_equal(PARSE("reason=a=b c", "STATE=drain", "Node=n[1-2]"), 0);
    assert_int_equal(update.action, CONTROL_NODES__ACTION__DRAIN);
    assert_string_equal(update.nodes, "n[1-2]");
    assert_string_equal(update.reason, "a=b c");
    assert_int_equal(PARSE("NodeName=n1", "State=UNDRAIN"), 0);
    assert_int_equal(update.action, CONTROL_NODES__ACTION__RESUME);
}

static void mistakes_are_named(void **state)
{
    assert_refused(PARSE("NodeName=n1", "State=DOWN"), err, "needs a reason");
    assert_refused(PARSE("NodeName=n1", "State=DRAIN", "Reason="), err, "needs a reason");
    assert_refused(PARSE("NodeName=n1", "Reason=x"), err, "are missing");
    assert_refused(PARSE("NodeName=", "State=RESUME"), err, "are missing");
    assert_refused(PARSE("NodeName=n1", "State=D"), err, "State=D is not supported");
    assert_refused(PARSE("NodeName=n1", "Weight=2"), err, "updating Weight is not supported");
    assert_refused(PARSE("NodeName=n1", "NodeName=n2"), err, "twice");
    assert_refused(PARSE("Reason=new", "disk"), err, "in quotes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_come_in_any_order_and_case),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
