#include "cli/help.h"

#include <string.h>

#include "common/cluster_dir.h"

enum {
    HELP_COLUMN = 32,
    LINE_WIDTH = 80
};

/* A heading is printed before its first line, so that an empty section has none. */
static void begin_section(const char **heading)
{
    if (*heading)
        printf("\n%s:\n", *heading);
    *heading = NULL;
}

static void pad_to_column(int used)
{
    printf("%*s", used < HELP_COLUMN - 2 ? HELP_COLUMN - used : 2, "");
}

/* Of two rows with one letter or name, the parser takes the first. */
static bool has_its_letter(const struct option_group *groups, const struct option_row *wanted)
{
    FOR_EACH_OPTION(group, row, groups)
    {
        if (row->letter == wanted->letter)
            return row == wanted && row->letter;
    }
    return false;
}

static bool is_hidden(const struct option_group *groups, const struct option_row *wanted)
{
    FOR_EACH_OPTION(group, row, groups)
    {
        if (strcmp(row->name, wanted->name) == 0)
            return row != wanted;
    }
    return true;
}

static bool works(const struct option_group *groups, const struct option_row *row)
{
    return !row->lacking && !is_hidden(groups, row);
}

static void print_options(const struct option_group *groups)
{
    FOR_EACH_OPTION(group, row, groups)
    {
        if (!works(groups, row))
            continue;
        int used = has_its_letter(groups, row) ? printf("  -%c, --%s", row->letter, row->name)
                                               : printf("      --%s", row->name);
        if (row->value && *row->value)
            used += printf(row->value_is_optional ? "[=%s]" : "=%s", row->value);
        pad_to_column(used);
        puts(row->help);
    }
}

static void print_aliases(const struct option_group *groups)
{
    const char *heading = "Other spellings";
    FOR_EACH_OPTION(group, row, groups)
    {
        if (!row->alias || !works(groups, row))
            continue;
        begin_section(&heading);
        pad_to_column(printf("  --%s", row->alias));
        printf("--%s\n", row->name);
    }
}

static void print_variables(const struct option_group *groups)
{
    puts("\nEnvironment:");
    pad_to_column(printf("  " CLUSTER_VARIABLE));
    puts("the cluster's folder");
    FOR_EACH_OPTION(group, row, groups)
    {
        if (!row->variable || !works(groups, row))
            continue;
        pad_to_column(printf("  %s", row->variable));
        printf("--%s\n", row->name);
    }
}

static void print_refused_for(const struct option_group *groups, const char *reason)
{
    int used = 0;
    FOR_EACH_OPTION(group, row, groups)
    {
        if (!row->lacking || strcmp(row->lacking, reason) != 0 || is_hidden(groups, row))
            continue;
        autofree char *spelling = has_its_letter(groups, row)
                                      ? xasprintf("--%s (-%c)", row->name, row->letter)
                                      : xasprintf("--%s", row->name);
        if (used > 0 && used + (int)strlen(spelling) + 3 > LINE_WIDTH) {
            puts(",");
            used = 0;
        }
        used += printf("%s%s", used > 0 ? ", " : "  ", spelling);
    }
    printf("\n      %s\n", reason);
}

static void print_refused(const struct option_group *groups)
{
    const char *heading = "Refused options";
    autowords struct words reasons = { 0 };
    FOR_EACH_OPTION(group, row, groups)
    {
        if (!row->lacking || is_hidden(groups, row) || words_contain(&reasons, row->lacking))
            continue;
        words_add(&reasons, row->lacking);
        begin_section(&heading);
        print_refused_for(groups, row->lacking);
    }
}

void help_print(const struct command *command, const struct option_group *groups)
{
    printf("Usage: %s %s\n\n", program_invocation_short_name, command->usage);
    print_options(groups);
    if (command->print_more_help)
        command->print_more_help();
    print_aliases(groups);
    print_variables(groups);
    print_refused(groups);
}
