#include "cli/step/hub.h"

#include <string.h>

#include "fixtures.h"

static char sent[256];

static void record(void *owner, uint32_t node, const Exchange *exchange)
{
    size_t used = strlen(sent);
    snprintf(sent + used, sizeof sent - used, "%u<%.*s ", node, (int)exchange->data.len,
             (const char *)exchange->data.data);
}

static int set_up(void **state)
{
    sent[0] = '\0';
    *state = hub_new(3, record, NULL);
    return 0;
}

static int tear_down(void **state)
{
    hub_free(*state);
    return 0;
}

static Exchange exchange_of(const char *tag, const char *data)
{
    Exchange exchange = EXCHANGE__INIT;
    exchange.tag = (ProtobufCBinaryData){ strlen(tag), (uint8_t *)tag };
    exchange.data = (ProtobufCBinaryData){ strlen(data), (uint8_t *)data };
    return exchange;
}

static void contribute(struct hub *hub, uint32_t node, const char *tag, const char *data)
{
    Exchange exchange = exchange_of(tag, data);
    struct error err;
    assert_int_equal(hub_contribute(hub, node, &exchange, &err), 0);
}

static void all_get_the_parts_in_the_order_of_the_nodes(void **state)
{
    contribute(*state, 2, "fence", "c");
    contribute(*state, 0, "fence", "a");
    contribute(*state, 1, "other", "x");
    assert_string_equal(sent, "");
    contribute(*state, 1, "fence", "");
    assert_string_equal(sent, "0<ac 1<ac 2<ac ");
}

static void a_repeated_tag_belongs_to_the_next_round(void **state)
{
    for (uint32_t node = 0; node < 3; node++) {
        contribute(*state, node, "fence", "1");
        contribute(*state, node, "fence", "2");
    }
    assert_string_equal(sent, "0<111 1<111 2<111 0<222 1<222 2<222 ");
}

static void some_nodes_may_gather_alone(void **state)
{
    Exchange exchange = exchange_of("fence", "p");
    exchange.nodes = (uint32_t[]){ 0, 2 };
    exchange.n_nodes = 2;
    struct error err;
    assert_int_equal(hub_contribute(*state, 2, &exchange, &err), 0);
    assert_int_equal(hub_contribute(*state, 0, &exchange, &err), 0);
    assert_string_equal(sent, "0<pp 2<pp ");
    assert_refused(hub_contribute(*state, 1, &exchange, &err), err, "wrong nodes");
}

static void an_addressed_exchange_passes_at_once(void **state)
{
    Exchange exchange = exchange_of("get", "key");
    exchange.has_to = true;
    exchange.to = 1;
    struct error err;
    assert_int_equal(hub_contribute(*state, 0, &exchange, &err), 0);
    assert_string_equal(sent, "1<key ");
    exchange.to = 3;
    assert_refused(hub_contribute(*state, 0, &exchange, &err), err, "wrong nodes");
}

#define HUB_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(all_get_the_parts_in_the_order_of_the_nodes),
        HUB_TEST(a_repeated_tag_belongs_to_the_next_round),
        HUB_TEST(some_nodes_may_gather_alone),
        HUB_TEST(an_addressed_exchange_passes_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
