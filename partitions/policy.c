#include "partitions/policy.h"

#include "common/memory.h"
#include "partitions/accounts.h"
#include "partitions/names.h"
#include "partitions/qos.h"

enum {
    MAX_LISTED_ACCOUNTS = 10
};

static bool has_owner(const struct partition *partition)
{
    return partition->owners[0] != NULL;
}

static bool share_a_group(char *const *admitted, const char *const *groups)
{
    for (; *admitted; admitted++)
        if (g_strv_contains(groups, *admitted))
            return true;
    return false;
}

static int refuse_user(const struct partition *partition, const char *user, struct error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **group = partition->owners; *group; group++)
        g_ptr_array_add(names, *group);
    for (char **group = partition->allow_groups; *group; group++)
        if (!g_strv_contains((const char *const *)partition->owners, *group))
            g_ptr_array_add(names, *group);
    bool several = names->len > 1;
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return error_set(err, EACCES,
                     "partition %s is for members of the group%s %s, and %s is not one; choose "
                     "another partition, or ask to be added",
                     partition->name, several ? "s" : "", list, user);
}

int partition_check_user(const struct partition *partition, uint32_t uid, const char *user,
                         const char *const *groups, struct error *err)
{
    bool open = !has_owner(partition) && !partition->allow_groups[0];
    if (open || uid == 0 || share_a_group(partition->owners, groups) ||
        share_a_group(partition->allow_groups, groups))
        return 0;
    return refuse_user(partition, user, err);
}

/* What a user whose account was refused may do instead. The caller frees it with g_free(). */
static char *account_advice(const GPtrArray *own)
{
    if (own->len == 0)
        return g_strdup("leave the account out, or ask to be added to one");
    GString *advice = g_string_new(own->len > 1 ? "your accounts are " : "your account is ");
    for (unsigned i = 0; i < MIN(own->len, MAX_LISTED_ACCOUNTS); i++) {
        const struct account *account = own->pdata[i];
        g_string_append_printf(advice, "%s%s", i ? ", " : "", account->name);
    }
    if (own->len > MAX_LISTED_ACCOUNTS)
        g_string_append_printf(advice, " and %u more", own->len - MAX_LISTED_ACCOUNTS);
    return g_string_free(advice, FALSE);
}

static int refuse_account(const struct site *site, const char *wanted, const char *user,
                          const GPtrArray *own, struct error *err)
{
    g_autofree char *advice = account_advice(own);
    if (site_find_account(site, wanted))
        return error_set(err, EACCES, "%s is not a member of account %s; %s", user, wanted, advice);
    struct spelling spelling = { .typed = wanted };
    names_offer(site->accounts_by_name, &spelling);
    autofree char *shown = text_printable(wanted);
    if (spelling.nearest)
        return error_set(err, ENOENT, "there is no account \"%.80s\" (did you mean %s?); %s", shown,
                         spelling.nearest, advice);
    return error_set(err, ENOENT, "there is no account \"%.80s\"; %s", shown, advice);
}

int account_choose(const struct site *site, const char *wanted, uint32_t uid, const char *user,
                   const char *const *groups, const struct account **out, struct error *err)
{
    const struct account *root = &site->accounts[0];
    if (site->account_count == 1) {
        *out = root;
        return 0;
    }
    g_autoptr(GPtrArray) own = accounts_of(site, user, groups);
    const struct account *usual = own->len ? own->pdata[0] : root;
    const struct account *chosen = wanted ? site_find_account(site, wanted) : usual;
    if (wanted &&
        (!chosen || (uid != 0 && chosen != usual && !g_ptr_array_find(own, chosen, NULL))))
        return refuse_account(site, wanted, user, own, err);
    *out = chosen;
    return 0;
}

int qos_choose(const struct site *site, const char *wanted, uint32_t uid, const char *user,
               const char *const *groups, const struct qos **out, struct error *err)
{
    const struct qos *qos = wanted ? site_find_qos(site, wanted) : &site->qoses[0];
    if (!qos)
        return qos_refuse_unknown(site, wanted, err);
    if (qos->allow_groups[0] && uid != 0 && !share_a_group(qos->allow_groups, groups)) {
        g_autofree char *list = g_strjoinv(", ", qos->allow_groups);
        return error_set(err, EACCES,
                         "QOS %s is for members of the group%s %s, and %s is not one; choose "
                         "another with --qos, or ask to be added",
                         qos->name, qos->allow_groups[1] ? "s" : "", list, user);
    }
    *out = qos;
    return 0;
}

static bool is_displaceable(const struct partition *partition)
{
    return !has_owner(partition) && partition->preempt_mode != PREEMPT_OFF;
}

bool partition_displaces(const struct site *site, const struct partition *claimant,
                         const struct partition *holder)
{
    return is_displaceable(holder) &&
           (has_owner(claimant) ||
            (site->preempt_by_tier && claimant->priority_tier > holder->priority_tier));
}

bool qos_displaces(const struct qos *claimant, const struct qos *holder,
                   const struct partition *partition)
{
    return claimant->preempts[holder->index] && is_displaceable(partition);
}

uint64_t rank_of_service(const struct partition *partition, const struct qos *qos)
{
    return (uint64_t)has_owner(partition) << 63 | (uint64_t)qos->level << 32 |
           partition->priority_tier;
}
