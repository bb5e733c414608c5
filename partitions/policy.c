#include "partitions/policy.h"

#include <errno.h>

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

bool partition_displaces(const struct site *site, const struct partition *claimant,
                         const struct partition *holder)
{
    if (has_owner(holder) || holder->preempt_mode == PREEMPT_OFF)
        return false;
    return has_owner(claimant) ||
           (site->preempt_by_tier && claimant->priority_tier > holder->priority_tier);
}

uint64_t partition_rank(const struct partition *partition)
{
    return (uint64_t)has_owner(partition) << 32 | partition->priority_tier;
}
