#include "partitions/accounts.h"

#include <errno.h>

#include "common/text.h"
#include "partitions/names.h"
#include "partitions/values.h"

static const struct account_draft unlisted_root = { .name.value = ROOT_ACCOUNT, .shares = 1 };

static const char *parent_name(const struct account_draft *draft)
{
    return draft->parent.value ? draft->parent.value : ROOT_ACCOUNT;
}

static void free_accounts_of_member(void *accounts)
{
    g_ptr_array_unref(accounts);
}

static GHashTable *member_index_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_accounts_of_member);
}

static void index_members(GHashTable *index, char **members, struct account *account)
{
    for (; *members; members++) {
        GPtrArray *accounts = g_hash_table_lookup(index, *members);
        if (!accounts) {
            accounts = g_ptr_array_new();
            g_hash_table_insert(index, *members, accounts);
        }
        g_ptr_array_add(accounts, account);
    }
}

static void add_account(struct site *site, const struct account_draft *draft, const char *name)
{
    struct account *account = &site->accounts[site->account_count];
    *account = (struct account){
        .name = g_strdup(name),
        .index = site->account_count++,
        .position = draft->position,
        .parent = site_find_account(site, parent_name(draft)),
        .shares = draft->shares,
        .users = list_split(draft->users),
        .groups = list_split(draft->groups),
    };
    g_hash_table_insert(site->accounts_by_name, account->name, account);
    index_members(site->accounts_by_user, account->users, account);
    index_members(site->accounts_by_group, account->groups, account);
}

static int add_root(struct site *site, GHashTable *drafts_by_name, struct error *err)
{
    const struct account_draft *draft = g_hash_table_lookup(drafts_by_name, ROOT_ACCOUNT);
    if (draft && draft->parent.value) {
        error_set(err, EINVAL, "root is the top of the tree and has no parent; remove it");
        return error_in(err, &draft->parent);
    }
    add_account(site, draft ? draft : &unlisted_root, ROOT_ACCOUNT);
    return 0;
}

static int refuse_parent(GHashTable *drafts_by_name, const struct setting *parent,
                         struct error *err)
{
    struct spelling spelling = { .typed = parent->value };
    spelling_offer(&spelling, ROOT_ACCOUNT);
    names_offer(drafts_by_name, &spelling);
    if (spelling.nearest)
        error_set(err, ENOENT, "there is no account \"%.80s\"; did you mean %s?", parent->value,
                  spelling.nearest);
    else
        error_set(err, ENOENT, "there is no account \"%.80s\"; add an AccountName line for it",
                  parent->value);
    return error_in(err, parent);
}

/* Adds an account after those of its ancestors that the site does not have yet. */
static int add_lineage(struct site *site, GHashTable *drafts_by_name,
                       const struct account_draft *draft, struct error *err)
{
    g_autoptr(GPtrArray) lineage = g_ptr_array_new();
    g_ptr_array_add(lineage, (void *)draft);
    while (!site_find_account(site, parent_name(draft))) {
        /* A walk that is longer than there are accounts has entered a cycle. */
        if (lineage->len > g_hash_table_size(drafts_by_name)) {
            error_set(err, ELOOP, "account %s would be its own ancestor; give it another parent",
                      draft->name.value);
            return error_in(err, &draft->parent);
        }
        const struct account_draft *parent =
            g_hash_table_lookup(drafts_by_name, draft->parent.value);
        if (!parent)
            return refuse_parent(drafts_by_name, &draft->parent, err);
        draft = parent;
        g_ptr_array_add(lineage, (void *)draft);
    }
    for (unsigned i = lineage->len; i-- > 0;) {
        draft = lineage->pdata[i];
        add_account(site, draft, draft->name.value);
    }
    return 0;
}

int accounts_build(struct site *site, const GArray *drafts, struct error *err)
{
    site->accounts = g_new0(struct account, drafts->len + 1);
    site->accounts_by_name = names_new();
    site->accounts_by_user = member_index_new();
    site->accounts_by_group = member_index_new();

    g_autoptr(GHashTable) drafts_by_name = names_new();
    for (unsigned i = 0; i < drafts->len; i++)
        if (names_define(drafts_by_name, "account",
                         &g_array_index(drafts, struct account_draft, i).name, err) < 0)
            return -err->code;
    if (add_root(site, drafts_by_name, err) < 0)
        return -err->code;
    for (unsigned i = 0; i < drafts->len; i++) {
        const struct account_draft *draft = &g_array_index(drafts, struct account_draft, i);
        if (!site_find_account(site, draft->name.value) &&
            add_lineage(site, drafts_by_name, draft, err) < 0)
            return -err->code;
    }
    return 0;
}

void accounts_free(struct site *site)
{
    g_clear_pointer(&site->accounts_by_name, g_hash_table_unref);
    g_clear_pointer(&site->accounts_by_user, g_hash_table_unref);
    g_clear_pointer(&site->accounts_by_group, g_hash_table_unref);
    for (unsigned i = 0; i < site->account_count; i++) {
        g_free(site->accounts[i].name);
        g_strfreev(site->accounts[i].users);
        g_strfreev(site->accounts[i].groups);
    }
    g_free(site->accounts);
}

static void collect(GPtrArray *found, GHashTable *index, const char *member)
{
    GPtrArray *accounts = g_hash_table_lookup(index, member);
    if (accounts)
        g_ptr_array_extend(found, accounts, NULL, NULL);
}

static int compare_positions(const void *left, const void *right)
{
    const struct account *const *a = left, *const *b = right;
    return ((*a)->position > (*b)->position) - ((*a)->position < (*b)->position);
}

GPtrArray *accounts_of(const struct site *site, const char *user, const char *const *groups)
{
    GPtrArray *found = g_ptr_array_new();
    collect(found, site->accounts_by_user, user);
    for (; *groups; groups++)
        collect(found, site->accounts_by_group, *groups);
    g_ptr_array_sort(found, compare_positions);

    int distinct = 0;
    for (unsigned i = 0; i < found->len; i++)
        if (distinct == 0 || found->pdata[i] != found->pdata[distinct - 1])
            found->pdata[distinct++] = found->pdata[i];
    g_ptr_array_set_size(found, distinct);
    return found;
}
