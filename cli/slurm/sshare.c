/* sshare: shows the tree of accounts, with their shares and what they have used. */
#include <pwd.h>
#include <string.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "cli/job_list.h"
#include "cli/lacking.h"
#include "cli/slurm/share_table.h"
#include "common/message.h"

#define SHORT_FIELDS "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare"
#define LONG_FIELDS                                                                                \
    "Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS"

struct sshare {
    struct share_filter filter;
    struct uids users;
    bool all_users;
    const char *format;
    bool is_long;
    bool no_header;
    bool parsable;
    bool parsable2;

    struct invocation invocation;
};

static struct sshare sshare;

#define AT(field) offsetof(struct sshare, field)

/* clang-format off */
static const struct option_row options[] = {
    { .name = "accounts", .letter = 'A', .value = "LIST",
      .parse = option_more_words, .offset = AT(filter.accounts),
      .help = "only these accounts" },
    { .name = "users", .letter = 'u', .value = "LIST",
      .parse = option_users, .offset = AT(users),
      .help = "these users, and not you" },
    { .name = "all", .letter = 'a',
      .parse = option_flag, .offset = AT(all_users),
      .help = "every user" },
    { .name = "Users", .letter = 'U',
      .parse = option_flag, .offset = AT(filter.only_users),
      .help = "no lines for the accounts themselves" },
    { .name = "long", .letter = 'l',
      .parse = option_flag, .offset = AT(is_long),
      .help = "also NormUsage and LevelFS" },
    { .name = "format", .letter = 'o', .value = "FIELDS",
      .parse = option_text, .offset = AT(format),
      .help = "columns, such as Account%30,User,FairShare" },
    { .name = "noheader", .letter = 'n',
      .parse = option_flag, .offset = AT(no_header),
      .help = "print no titles" },
    { .name = "parsable", .letter = 'p',
      .parse = option_flag, .offset = AT(parsable),
      .help = "whole values, with a | after each" },
    { .name = "parsable2", .letter = 'P',
      .parse = option_flag, .offset = AT(parsable2),
      .help = "whole values, with a | between them" },
    { .name = "clusters", .letter = 'M', .lacking = NO_CLUSTERS },
    { .name = "helpformat", .letter = 'e', .lacking = "--help lists the fields" },
    { .name = "json", .lacking = NO_STRUCTURED_OUTPUT },
    { .name = "partition", .letter = 'm', .lacking = "a share holds in every partition" },
    { .name = "verbose", .letter = 'v', .lacking = NO_SUCH_FEATURE },
    { .name = "yaml", .lacking = NO_STRUCTURED_OUTPUT },
    { 0 },
};
/* clang-format on */

static void print_fields(void)
{
    fields_print(sshare_fields);
}

static const struct command command = {
    .usage = "[OPTION...]\nShows the accounts with their shares and usage, and you among them.",
    .groups = (const struct option_group[]){ { options, &sshare }, { 0 } },
    .print_more_help = print_fields,
};

static int make_table(struct table *table, struct error *err)
{
    const char *format = sshare.format ?: sshare.is_long ? LONG_FIELDS : SHORT_FIELDS;
    if (table_parse_report(sshare_fields, format, table, err) < 0)
        return error_prefix(err, "Invalid field requested");
    if (sshare.parsable || sshare.parsable2)
        table_delimit(table, "|", !sshare.parsable2);
    return 0;
}

static void choose_users(struct words *names, struct error *err)
{
    if (sshare.users.count == 0 && !sshare.all_users)
        option_me(NULL, &sshare.users, err);
    for (size_t i = 0; i < sshare.users.count; i++) {
        const struct passwd *user = getpwuid(sshare.users.items[i]);
        words_take(names, user ? xstrdup(user->pw_name) : xasprintf("%u", sshare.users.items[i]));
    }
}

static int load_tree(Reply **out, struct error *err)
{
    ListShares list = LIST_SHARES__INIT;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_LIST_SHARES;
    request.list_shares = &list;
    return scheduler_call(&request, out, err);
}

static bool has_account(const Reply *tree, const char *name)
{
    for (size_t i = 0; i < tree->n_shares; i++)
        if (strcasecmp(tree->shares[i]->account, name) == 0)
            return true;
    return false;
}

static int run(int argc, char **argv, struct error *err)
{
    struct share_filter *filter = &sshare.filter;
    autotable struct table table = { 0 };
    automessage Reply *tree = NULL;
    if (command_start(&command, argc, argv, &sshare.invocation, err) < 0 ||
        make_table(&table, err) < 0 || load_tree(&tree, err) < 0)
        return -err->code;
    for (size_t i = 0; i < filter->accounts.count; i++)
        if (!has_account(tree, filter->accounts.items[i]))
            return error_set(err, ENOENT, "Invalid account: %s; without -A, all are listed",
                             filter->accounts.items[i]);
    choose_users(&filter->users, err);

    autofree struct share_row *rows = xcalloc(tree->n_shares, sizeof *rows);
    size_t count = share_rows_select(tree->shares, tree->n_shares, filter, rows);
    if (!sshare.no_header)
        table_print_titles(&table, stdout);
    for (size_t i = 0; i < count; i++)
        table_print_row(&table, &rows[i], stdout);
    return 0;
}

int main(int argc, char **argv)
{
    struct error err;
    return command_finish(run(argc, argv, &err), &err);
}
