#include "scheduler/core/fair_share.h"

#include <math.h>
#include <string.h>

#include "common/message.h"

struct fair_share {
    GPtrArray *all; /* The accounts by their indexes, and then the users. */
    GTree *users;
    GPtrArray *unrecorded;
};

static int by_account_and_user(const void *left, const void *right)
{
    const struct association *a = left, *b = right;
    return COMPARE(a->account->index, b->account->index) ?: strcmp(a->user, b->user);
}

static void association_free(void *argument)
{
    struct association *association = argument;
    g_clear_pointer(&association->children, g_ptr_array_unref);
    free(association->user);
    free(association);
}

static struct association *add(struct fair_share *fair_share, const struct account *parent,
                               struct association pattern)
{
    struct association *association = g_memdup2(&pattern, sizeof pattern);
    association->index = fair_share->all->len;
    association->factor = 1;
    g_ptr_array_add(fair_share->all, association);
    if (parent) {
        const struct association *above = fair_share->all->pdata[parent->index];
        association->factor = above->factor;
        g_ptr_array_add(above->children, association);
    }
    return association;
}

struct fair_share *fair_share_new(const struct site *site)
{
    struct fair_share *fair_share = xcalloc(1, sizeof *fair_share);
    *fair_share = (struct fair_share){
        .all = g_ptr_array_new_with_free_func(association_free),
        .users = g_tree_new(by_account_and_user),
        .unrecorded = g_ptr_array_new(),
    };
    for (const struct account *account = site->accounts;
         account < site->accounts + site->account_count; account++)
        add(fair_share, account->parent,
            (struct association){ .account = account, .children = g_ptr_array_new() });
    return fair_share;
}

void fair_share_free(struct fair_share *fair_share)
{
    g_tree_unref(fair_share->users);
    g_ptr_array_unref(fair_share->unrecorded);
    g_ptr_array_unref(fair_share->all);
    free(fair_share);
}

static struct association *find(const struct core *core, const struct account *account,
                                const char *user)
{
    return g_tree_lookup(core->fair_share->users,
                         &(struct association){ .account = account, .user = (char *)user });
}

struct association *association_for(struct core *core, const struct account *account,
                                    const char *user)
{
    struct association *association = find(core, account, user);
    if (association)
        return association;
    association = add(core->fair_share, account,
                      (struct association){ .account = account, .user = xstrdup(user) });
    g_tree_insert(core->fair_share->users, association, association);
    return association;
}

double fair_share_factor(const struct core *core, const struct account *account, const char *user)
{
    const struct association *association =
        find(core, account, user) ?: core->fair_share->all->pdata[account->index];
    return association->factor;
}

static double usage_at(const struct site *site, const struct association *user, int64_t now)
{
    double seconds = (double)(now - user->time) / 1000, rate = (double)user->rate / 1000;
    if (seconds <= 0)
        return user->usage;
    if (!site->priority.half_life_s)
        return user->usage + rate * seconds;
    double mean_life = site->priority.half_life_s / M_LN2;
    double decayed = -expm1(-seconds / mean_life);
    return user->usage + (rate * mean_life - user->usage) * decayed;
}

void association_charge(struct core *core, struct association *association, const struct qos *qos,
                        int64_t cpus)
{
    association->usage = usage_at(core->site, association, core->now);
    association->time = MAX(association->time, core->now);
    association->rate += cpus * (int64_t)(qos->usage_factor * 1000 + 0.5);
    if (!association->is_unrecorded)
        g_ptr_array_add(core->fair_share->unrecorded, association);
    association->is_unrecorded = true;
}

void fair_share_record(struct core *core)
{
    GPtrArray *unrecorded = core->fair_share->unrecorded;
    for (unsigned i = 0; i < unrecorded->len; i++) {
        struct association *association = unrecorded->pdata[i];
        association->is_unrecorded = false;
        struct action action = { .kind = ACTION_RECORD_USAGE, .association = association->index };
        g_array_append_val(core->actions, action);
    }
    g_ptr_array_set_size(unrecorded, 0);
}

void core_describe_usage(const struct core *core, uint32_t index, Consumption *out)
{
    const struct association *association = core->fair_share->all->pdata[index];
    *out = (Consumption)CONSUMPTION__INIT;
    out->account = association->account->name;
    out->user = association->user;
    out->cpu_seconds = association->usage;
    out->time = association->time;
}

void core_restore_usage(struct core *core, const Consumption *consumption)
{
    const struct account *account = site_find_account(core->site, consumption->account);
    if (!account)
        return;
    struct association *association = association_for(core, account, consumption->user);
    if (consumption->time < association->time)
        return; /* From before the account was spelled in other letters. */
    association->usage = consumption->cpu_seconds;
    association->time = consumption->time;
}

unsigned fair_share_size(const struct core *core)
{
    return core->fair_share->all->len;
}

static uint32_t shares_of(const struct association *association)
{
    return association->user ? 1 : association->account->shares;
}

/* How the tree stands at one time. The arrays are by association. */
struct standing {
    double *usage, *share_of_level, *usage_of_level, *factor;
};

static struct standing standing_at(const struct core *core, int64_t now)
{
    const GPtrArray *all = core->fair_share->all;
    double *numbers = xcalloc(4 * (size_t)all->len, sizeof *numbers);
    struct standing standing = { numbers, numbers + all->len, numbers + 2 * (size_t)all->len,
                                 numbers + 3 * (size_t)all->len };
    standing.share_of_level[0] = standing.usage_of_level[0] = 1;
    for (unsigned i = all->len; i-- > 0;) { /* Children come after their parents. */
        const struct association *parent = all->pdata[i];
        if (parent->user) {
            standing.usage[i] = usage_at(core->site, parent, now);
            continue;
        }
        double shares = 0;
        for (unsigned c = 0; c < parent->children->len; c++) {
            const struct association *child = parent->children->pdata[c];
            standing.usage[i] += standing.usage[child->index];
            shares += shares_of(child);
        }
        for (unsigned c = 0; c < parent->children->len; c++) {
            const struct association *child = parent->children->pdata[c];
            standing.share_of_level[child->index] = shares_of(child) / shares;
            standing.usage_of_level[child->index] =
                standing.usage[i] > 0 ? standing.usage[child->index] / standing.usage[i] : 0;
        }
    }
    return standing;
}

/* One whose turn in the ranking is still to come. */
struct contender {
    double level; /* Its part of its level's shares, over its part of that level's usage. */
    uint32_t index;
    unsigned round; /* Those of one round are siblings, or their parents were tied. */
};

static int by_level(const void *left, const void *right)
{
    return COMPARE(((const struct contender *)left)->level,
                   ((const struct contender *)right)->level);
}

/* Depth first, and at each level the least served first. Users that are tied get the same rank, and
 * the children of accounts that are tied are ranked together. */
static void rank_users(const struct core *core, const struct standing *standing)
{
    const GPtrArray *all = core->fair_share->all;
    unsigned user_count = MAX(all->len - core->site->account_count, 1), ranked = 0, round = 0;
    autofree struct contender *stack = xcalloc(all->len, sizeof *stack);
    g_autoptr(GPtrArray) tied = g_ptr_array_new();
    for (size_t height = 1; height > 0;) {
        struct contender top = stack[height - 1];
        g_ptr_array_set_size(tied, 0);
        while (height > 0 && stack[height - 1].round == top.round &&
               stack[height - 1].level == top.level)
            g_ptr_array_add(tied, all->pdata[stack[--height].index]);

        double factor = 1 - (double)ranked / user_count;
        size_t base = height;
        round++;
        for (unsigned i = 0; i < tied->len; i++) {
            const struct association *association = tied->pdata[i];
            standing->factor[association->index] = factor;
            ranked += association->user != NULL;
            for (unsigned c = 0; association->children && c < association->children->len; c++) {
                uint32_t child = ((struct association *)association->children->pdata[c])->index;
                double used = standing->usage_of_level[child];
                stack[height++] = (struct contender){
                    used > 0 ? standing->share_of_level[child] / used : INFINITY, child, round
                };
            }
        }
        qsort(stack + base, height - base, sizeof *stack, by_level);
    }
}

void fair_share_reckon(struct core *core, int64_t now)
{
    struct standing standing = standing_at(core, now);
    rank_users(core, &standing);
    for (unsigned i = 0; i < core->fair_share->all->len; i++)
        ((struct association *)core->fair_share->all->pdata[i])->factor = standing.factor[i];
    free(standing.usage);
}

static int last_to_list_first(const void *left, const void *right)
{
    const struct association *a = *(struct association *const *)left;
    const struct association *b = *(struct association *const *)right;
    return COMPARE(!b->user, !a->user)
               ?: strcmp(b->user ?: b->account->name, a->user ?: a->account->name);
}

GPtrArray *core_list_shares(const struct core *core, int64_t now)
{
    const GPtrArray *all = core->fair_share->all;
    struct standing standing = standing_at(core, now);
    rank_users(core, &standing);
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    autofree uint32_t *depths = xcalloc(all->len, sizeof *depths);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    for (g_ptr_array_add(stack, all->pdata[0]); stack->len;) {
        const struct association *association = g_ptr_array_remove_index(stack, stack->len - 1);
        uint32_t index = association->index;
        FairShare row = FAIR_SHARE__INIT;
        row.account = association->account->name;
        row.user = association->user;
        row.depth = depths[index];
        row.shares = shares_of(association);
        row.cpu_seconds = standing.usage[index];
        row.share_of_level = standing.share_of_level[index];
        row.usage_of_level = standing.usage_of_level[index];
        if (association->user)
            MESSAGE_SET(&row, factor, standing.factor[index]);
        g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
        if (!association->children || association->children->len == 0)
            continue;
        unsigned base = stack->len;
        g_ptr_array_extend(stack, association->children, NULL, NULL);
        qsort(stack->pdata + base, stack->len - base, sizeof(void *), last_to_list_first);
        for (unsigned i = base; i < stack->len; i++)
            depths[((struct association *)stack->pdata[i])->index] = depths[index] + 1;
    }
    free(standing.usage);
    return rows;
}
