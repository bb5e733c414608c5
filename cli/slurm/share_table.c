#include "cli/slurm/share_table.h"

static bool passes(const struct share_filter *filter, const FairShare *share)
{
    if (filter->accounts.count > 0 && !words_contain_in_any_case(&filter->accounts, share->account))
        return false;
    if (!share->user)
        return !filter->only_users;
    return filter->users.count == 0 || words_contain(&filter->users, share->user);
}

size_t share_rows_select(FairShare *const *tree, size_t count, const struct share_filter *filter,
                         struct share_row *rows)
{
    autofree size_t *indent_at = xcalloc(count + 1, sizeof *indent_at); /* By depth. */
    size_t shown = 0;
    for (size_t i = 0; i < count && tree[i]->depth < count; i++) {
        size_t *indent = &indent_at[tree[i]->depth];
        indent[1] = 0;
        if (passes(filter, tree[i])) {
            rows[shown++] = (struct share_row){ tree[i], tree[0]->cpu_seconds, *indent };
            indent[1] = *indent + 1;
        }
    }
    return shown;
}

static const FairShare *share_of(const void *row)
{
    return ((const struct share_row *)row)->share;
}

/* It has no siblings to be compared with. */
static bool is_root(const void *row)
{
    return share_of(row)->depth == 0;
}

static const char *ratio(struct cell *cell, double value)
{
    return cell_format(cell, "%f", value);
}

static const char *account(const void *row, struct cell *cell)
{
    int indent = (int)((const struct share_row *)row)->indent;
    return cell_format(cell, "%*s%s", indent, "", share_of(row)->account);
}

static const char *user(const void *row, struct cell *cell)
{
    return share_of(row)->user;
}

static const char *raw_shares(const void *row, struct cell *cell)
{
    return is_root(row) ? NULL : cell_number(cell, share_of(row)->shares);
}

static const char *share_of_level(const void *row, struct cell *cell)
{
    return ratio(cell, is_root(row) ? 0 : share_of(row)->share_of_level);
}

static const char *raw_usage(const void *row, struct cell *cell)
{
    return cell_format(cell, "%.0f", share_of(row)->cpu_seconds);
}

static const char *usage_of_all(const void *row, struct cell *cell)
{
    double all = ((const struct share_row *)row)->all_cpu_seconds;
    return is_root(row) ? NULL : ratio(cell, all > 0 ? share_of(row)->cpu_seconds / all : 0);
}

static const char *usage_of_level(const void *row, struct cell *cell)
{
    return ratio(cell, is_root(row) ? 1 : share_of(row)->usage_of_level);
}

static const char *factor(const void *row, struct cell *cell)
{
    return share_of(row)->has_factor ? ratio(cell, share_of(row)->factor) : NULL;
}

/* A large one takes the exponent form, which fits its column. */
static const char *level_fair_share(const void *row, struct cell *cell)
{
    const FairShare *share = share_of(row);
    if (is_root(row))
        return NULL;
    if (share->usage_of_level <= 0)
        return share->share_of_level > 0 ? "inf" : ratio(cell, 0);
    double value = share->share_of_level / share->usage_of_level;
    return value < 999 ? ratio(cell, value) : cell_format(cell, "%.4e", value);
}

const struct field sshare_fields[] = {
    { "Account", .text = account, .width = -20 },
    { "EffectvUsage", .text = usage_of_level, .width = 13 },
    { "FairShare", .text = factor, .width = 10 },
    { "LevelFS", .text = level_fair_share, .width = 10 },
    { "NormShares", .text = share_of_level, .width = 11 },
    { "NormUsage", .text = usage_of_all, .width = 11 },
    { "Partition", .fixed = "", .width = 12 },
    { "RawShares", .text = raw_shares, .width = 10 },
    { "RawUsage", .text = raw_usage, .width = 11 },
    { "User", .text = user, .width = 10 },
    { 0 },
};
