/* sacctmgr: shows the accounts and QOS that a user may use. It changes nothing. */
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "cli/lacking.h"
#include "cli/table.h"
#include "common/message.h"

#define USER_FIELDS "User,DefaultAccount"
#define ASSOCIATION_FIELDS "Cluster,Account,User,Partition,QOS"
#define ONLY_SHOWS "accounts and QOS are lines of the configuration, which sacctmgr only shows"

struct sacctmgr {
    bool with_associations;
    bool no_header;
    bool parsable;
    bool parsable2;
    struct words users;
    struct words accounts;
    struct words clusters;
    struct words fields;

    struct invocation invocation;
};

static struct sacctmgr sacctmgr;

#define AT(field) offsetof(struct sacctmgr, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "associations", .letter = 's',
      .parse = option_flag, .offset = AT(with_associations),
      .help = "a line for each account of a user" },
    { .name = "noheader", .letter = 'n',
      .parse = option_flag, .offset = AT(no_header),
      .help = "print no titles" },
    { .name = "parsable", .letter = 'p',
      .parse = option_flag, .offset = AT(parsable),
      .help = "whole values, with a | after each" },
    { .name = "parsable2", .letter = 'P',
      .parse = option_flag, .offset = AT(parsable2),
      .help = "whole values, with a | between them" },
    { .name = "immediate", .letter = 'i', .lacking = ONLY_SHOWS },
    { .name = "json", .lacking = "use --parsable2" },
    { .name = "quiet", .letter = 'Q', .lacking = NO_SUCH_FEATURE },
    { .name = "readonly", .letter = 'r', .lacking = ONLY_SHOWS },
    { .name = "verbose", .letter = 'v', .lacking = NO_SUCH_FEATURE },
    { .name = "yaml", .lacking = "use --parsable2" },
    { 0 },
};
/* clang-format on */

struct association {
    const char *user;
    const UserInfo *info;
    const char *account;
};

static const char *account(const void *row, struct cell *cell)
{
    return ((const struct association *)row)->account;
}

static const char *cluster(const void *row, struct cell *cell)
{
    return ((const struct association *)row)->info->cluster;
}

static const char *default_account(const void *row, struct cell *cell)
{
    return ((const struct association *)row)->info->accounts[0];
}

static const char *qos(const void *row, struct cell *cell)
{
    const UserInfo *info = ((const struct association *)row)->info;
    return cell_take(cell, join_with_commas(info->qos, info->n_qos));
}

static const char *user_name(const void *row, struct cell *cell)
{
    return ((const struct association *)row)->user;
}

static const struct field fields[] = {
    { "Account", .text = account, .width = 10 },
    { "Cluster", .text = cluster, .width = 10 },
    { "DefaultAccount", .title = "Def Acct", .text = default_account, .width = 10 },
    { "Partition", .fixed = "", .width = 10 },
    { "QOS", .text = qos, .width = 20 },
    { "User", .text = user_name, .width = 10 },
    { 0 },
};

static void print_fields(void)
{
    fields_print(fields);
}

static const struct command command = {
    .usage = "[OPTION...] show user|association [USERS] [withassoc] [where] [KEY=LIST...]\n"
             "Shows the accounts and QOS that you, or these users, may use.\n"
             "The keys are user, account, cluster and format.",
    .groups = (const struct option_group[]){ { options, &sacctmgr }, { 0 } },
    .takes_operands = true,
    .print_more_help = print_fields,
};

/* Whether the word, up to any "=", is the keyword or at least so many of its letters. */
static bool abbreviates(const char *word, const char *keyword, size_t shortest)
{
    size_t length = strcspn(word, "=");
    return length >= shortest && strncasecmp(word, keyword, length) == 0;
}

static struct words *list_of_key(const char *word)
{
    if (abbreviates(word, "users", 1) || abbreviates(word, "names", 1))
        return &sacctmgr.users;
    if (abbreviates(word, "accounts", 2))
        return &sacctmgr.accounts;
    if (abbreviates(word, "clusters", 1))
        return &sacctmgr.clusters;
    return abbreviates(word, "format", 1) ? &sacctmgr.fields : NULL;
}

static int read_condition(const char *word, struct error *err)
{
    const char *equals = strchr(word, '=');
    if (equals && list_of_key(word))
        words_split(list_of_key(word), equals + 1);
    else if (equals)
        return error_set(err, EINVAL,
                         "Unknown condition: %s; the keys are user, account, cluster and format",
                         word);
    else if (abbreviates(word, "withassoc", 5))
        sacctmgr.with_associations = true;
    else if (!abbreviates(word, "where", 5))
        words_split(&sacctmgr.users, word);
    return 0;
}

static int read_operands(const struct words *words, struct error *err)
{
    if (words->count == 0)
        return error_set(err, EINVAL, "say what to show, as in: sacctmgr show association");
    if (!abbreviates(words->items[0], "show", 3) && !abbreviates(words->items[0], "list", 1))
        return error_set(err, ENOTSUP, "%s is not supported: " ONLY_SHOWS, words->items[0]);
    if (words->count == 1)
        return error_set(err, EINVAL, "say what to show: user or association");
    if (abbreviates(words->items[1], "associations", 2))
        sacctmgr.with_associations = true;
    else if (!abbreviates(words->items[1], "users", 1))
        return error_set(err, ENOTSUP,
                         "cannot show %s, only user and association; sshare lists all accounts",
                         words->items[1]);
    for (size_t i = 2; i < words->count; i++)
        if (read_condition(words->items[i], err) < 0)
            return -err->code;
    return 0;
}

static int make_table(struct table *table, struct error *err)
{
    if (sacctmgr.fields.count == 0)
        words_split(&sacctmgr.fields,
                    sacctmgr.with_associations ? ASSOCIATION_FIELDS : USER_FIELDS);
    autofree char *format = join_with_commas(sacctmgr.fields.items, sacctmgr.fields.count);
    if (table_parse_report(fields, format, table, err) < 0)
        return error_prefix(err, "Invalid field requested");
    if (sacctmgr.parsable || sacctmgr.parsable2)
        table_delimit(table, "|", !sacctmgr.parsable2);
    return 0;
}

static void find_groups(const char *name, gid_t own, struct words *groups)
{
    autofree gid_t *gids = xcalloc(NGROUPS_MAX, sizeof *gids);
    int count = NGROUPS_MAX;
    getgrouplist(name, own, gids, &count);
    for (int i = 0; i < count && i < NGROUPS_MAX; i++) {
        const struct group *group = getgrgid(gids[i]);
        words_take(groups, group ? xstrdup(group->gr_name) : xasprintf("%u", gids[i]));
    }
}

static int describe(char *name, Reply **out, struct error *err)
{
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        return error_set(err, ENOENT, "there is no user \"%s\"", name);
    DescribeUser user = DESCRIBE_USER__INIT;
    user.uid = entry->pw_uid;
    user.name = name;
    autowords struct words groups = { 0 };
    find_groups(name, entry->pw_gid, &groups);
    user.groups = groups.items;
    user.n_groups = groups.count;

    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_DESCRIBE_USER;
    request.describe_user = &user;
    return scheduler_call(&request, out, err);
}

static bool admits(const struct words *filter, const char *name)
{
    return filter->count == 0 || words_contain_in_any_case(filter, name);
}

static void print_user(const struct table *table, const char *name, const UserInfo *info)
{
    if (!admits(&sacctmgr.clusters, info->cluster))
        return;
    for (size_t i = 0; i < info->n_accounts; i++) {
        if (!admits(&sacctmgr.accounts, info->accounts[i]))
            continue;
        table_print_row(table, &(struct association){ name, info, info->accounts[i] }, stdout);
        if (!sacctmgr.with_associations)
            return;
    }
}

/* Prints nothing unless all of them are known. */
static int show_users(const struct table *table, const struct words *users, struct error *err)
{
    autofree Reply **replies = xcalloc(users->count, sizeof(Reply *));
    int result = 0;
    for (size_t i = 0; i < users->count && result >= 0; i++)
        result = describe(users->items[i], &replies[i], err);
    if (result >= 0 && !sacctmgr.no_header)
        table_print_titles(table, stdout);
    for (size_t i = 0; i < users->count; i++) {
        if (result >= 0)
            print_user(table, users->items[i], replies[i]->user);
        message_free(replies[i]);
    }
    return result;
}

static int run(int argc, char **argv, struct error *err)
{
    autotable struct table table = { 0 };
    if (command_start(&command, argc, argv, &sacctmgr.invocation, err) < 0 ||
        read_operands(&sacctmgr.invocation.line.operands, err) < 0 || make_table(&table, err) < 0)
        return -err->code;
    if (sacctmgr.users.count == 0) {
        const struct passwd *me = getpwuid(geteuid());
        if (!me)
            return error_set(err, ENOENT, "your uid, %u, has no name; name a user", geteuid());
        words_add(&sacctmgr.users, me->pw_name);
    }
    return show_users(&table, &sacctmgr.users, err);
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
