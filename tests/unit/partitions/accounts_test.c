#include "partitions/policy.h"
#include "sites.h"

#define SITE NODES PARTITION
#define TREE                                                                                       \
    SITE "AccountName=physics Parent=science Fairshare=10 Users=ada,bob Groups=phys\n"             \
         "AccountName=arts Groups=music Users=bob\n"                                               \
         "AccountName=science Users=ada,eve\n"

/* The name of the account, or the refusal. Everybody but root has the uid 1000. */
static char *choose(const char *text, const char *wanted, const char *user, const char *group)
{
    autosite struct site *site = site_from(text);
    const char *groups[] = { "users", group, NULL };
    const struct account *account = NULL;
    struct error err;
    uint32_t uid = g_str_equal(user, "root") ? 0 : 1000;
    if (account_choose(site, wanted, uid, user, groups, &account, &err) < 0)
        return xstrdup(err.message);
    return xstrdup(account->name);
}

static void every_site_has_root(void **state)
{
    autosite struct site *site = site_from(SITE);
    assert_int_equal(site->account_count, 1);
    assert_ptr_equal(site_find_account(site, "root"), site->accounts);
    assert_null(site->accounts[0].parent);
    assert_null(site->accounts[0].users[0]);
    assert_null(site_find_account(site, "physics"));
}

static void parents_come_first_whatever_the_order_of_the_lines(void **state)
{
    autosite struct site *site = site_from(TREE "AccountName=root Groups=staff");
    assert_int_equal(site->account_count, 4);
    assert_string_equal(site->accounts[0].groups[0], "staff");
    for (unsigned i = 1; i < site->account_count; i++)
        assert_true(site->accounts[i].index == i && site->accounts[i].parent->index < i);
    const struct account *physics = site_find_account(site, "physics");
    assert_int_equal(physics->shares, 10);
    assert_string_equal(physics->users[1], "bob");
    assert_string_equal(physics->parent->name, "science");
    assert_int_equal(physics->parent->shares, 1);
    assert_ptr_equal(physics->parent->parent, site->accounts);
}

static void a_broken_tree_is_refused_at_its_line(void **state)
{
    assert_refused(TREE "AccountName=Arts",
                   ":6: AccountName: account Arts is already defined at site.conf:4");
    assert_refused(TREE "AccountName=a Parent=sceince",
                   ":6: Parent: there is no account \"sceince\"; did you mean science?");
    assert_refused(SITE "AccountName=a Parent=nowhere", "add an AccountName line");
    assert_refused(SITE "AccountName=a Parent=", "there is no account \"\"");
    assert_refused(SITE "AccountName=a Parent=a", ":3: Parent: account a would be its own");
    assert_refused(SITE "AccountName=leaf Parent=a\nAccountName=a Parent=b\nAccountName=b Parent=a",
                   ":4: Parent: account a would be its own ancestor");
    assert_refused(TREE "AccountName=root Parent=arts", ":6: Parent: root is the top");
}

static void a_bad_account_line_is_refused(void **state)
{
    assert_refused(SITE "AccountName=a,b", "not a valid name");
    assert_refused(SITE "AccountName=DEFAULT", "only for nodes and partitions");
    assert_refused("AccountName=a Fairshare=0", "from 1 to");
    assert_refused("AccountName=a Fairshare=parent", "from 1 to");
    assert_refused("AccountName=a Users=ada,,bob", "not a list of users");
    assert_refused("AccountName=a Groups=ALL", "not a list of Unix groups");
    assert_refused("AccountName=a GrpTRES=cpu=1",
                   "\"GrpTRES\"; a line that starts with AccountName= takes Parent, Fairshare, "
                   "Users and Groups");
    assert_refused("Fairshare=1", "belongs on a line that starts with AccountName=");
    assert_refused("AcountName=a", "did you mean AccountName?");
}

static void the_default_is_the_first_account_of_the_user_in_the_file(void **state)
{
    assert_new_string(choose(TREE, NULL, "ada", NULL), "physics");
    assert_new_string(choose(TREE, NULL, "eve", NULL), "science");
    assert_new_string(choose(TREE, NULL, "eve", "music"), "arts");
    assert_new_string(choose(TREE, NULL, "zed", NULL), "root");
    assert_new_string(choose(TREE "AccountName=root Groups=users", NULL, "bob", NULL), "physics");
}

static void only_members_and_root_may_name_an_account(void **state)
{
    assert_new_string(choose(TREE, "science", "ada", NULL), "science");
    assert_new_string(choose(TREE, "ARTS", "eve", "music"), "arts");
    assert_new_string(choose(TREE, "arts", "root", NULL), "arts");
    assert_new_string(choose(TREE, "root", "zed", NULL), "root");
    assert_new_string(choose(TREE, "root", "eve", NULL),
                      "eve is not a member of account root; your account is science");
    assert_new_string(choose(TREE, "science", "bob", "phys"),
                      "bob is not a member of account science; your accounts are physics, arts");
    assert_new_string(
        choose(TREE, "arts", "zed", NULL),
        "zed is not a member of account arts; leave the account out, or ask to be added to one");
}

static void an_unknown_account_is_a_label_only_on_a_site_without_accounts(void **state)
{
    assert_new_string(choose(SITE, "grant 7", "ada", NULL), "root");
    assert_new_string(choose(SITE "AccountName=root Users=bob", "x", "ada", NULL), "root");
    assert_new_string(
        choose(TREE, "phisics", "eve", NULL),
        "there is no account \"phisics\" (did you mean physics?); your account is science");
    autofree char *refusal = choose(TREE, "\033[2Jlaw", "root", NULL);
    assert_contains(refusal, "there is no account \"?[2Jlaw\"; ");
}

static void thousands_of_accounts_give_a_short_refusal(void **state)
{
    g_autoptr(GString) text = g_string_new(SITE "AccountName=a5000\n");
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(text, "AccountName=a%d Parent=a%d Groups=users\n", i, i + 1);
    assert_new_string(choose(text->str, NULL, "ada", NULL), "a0");
    autofree char *refusal = choose(text->str, "a5000", "ada", NULL);
    assert_contains(refusal, "a8, a9 and 4990 more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_site_has_root),
        cmocka_unit_test(parents_come_first_whatever_the_order_of_the_lines),
        cmocka_unit_test(a_broken_tree_is_refused_at_its_line),
        cmocka_unit_test(a_bad_account_line_is_refused),
        cmocka_unit_test(the_default_is_the_first_account_of_the_user_in_the_file),
        cmocka_unit_test(only_members_and_root_may_name_an_account),
        cmocka_unit_test(an_unknown_account_is_a_label_only_on_a_site_without_accounts),
        cmocka_unit_test(thousands_of_accounts_give_a_short_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
