#include "cli/command.h"

#include <stdarg.h>
#include <string.h>

#include "cli/help.h"
#include "common/text.h"

/* Launchers choose their options by this number. */
#define SLURM_VERSION "24.11.0"

static const struct option_row help_options[] = {
    { .name = "help", .alias = "usage", .letter = 'h', .help = "print this text" },
    { .name = "version", .letter = 'V', .help = "print the version" },
    { 0 },
};

static void answer_help_options(const struct command *command, const struct option_group *groups,
                                const struct arguments *line)
{
    for (size_t i = 0; i < line->count; i++) {
        if (line->uses[i].row == &help_options[0])
            help_print(command, groups);
        else if (line->uses[i].row == &help_options[1])
            puts("slurm " SLURM_VERSION " (Sublet " SUBLET_VERSION ")");
        else
            continue;
        exit(command_finish(0, NULL));
    }
}

/* They come last, so that a command can have -h for something else. The caller frees it. */
static struct option_group *with_help_options(const struct option_group *groups)
{
    size_t count = 0;
    while (groups[count].rows)
        count++;
    struct option_group *all = xcalloc(count + 2, sizeof *all);
    memcpy(all, groups, count * sizeof *all);
    all[count].rows = help_options;
    return all;
}

int command_start(const struct command *command, int argc, char **argv, struct invocation *out,
                  struct error *err)
{
    autofree struct option_group *groups = with_help_options(command->groups);
    struct words words = { .items = argv + 1, .count = argc > 0 ? (size_t)argc - 1 : 0 };
    if (options_read(groups, &words, command->order, NULL, &out->line, err) < 0)
        return -err->code;
    answer_help_options(command, groups, &out->line);
    if (out->line.operands.count > 0 && !command->takes_operands)
        return error_set(err, EINVAL, "\"%s\" is not an option; --help lists the options",
                         out->line.operands.items[0]);
    if (options_read_environment(groups, &out->environment, err) < 0)
        return -err->code;
    return command_apply(out, err);
}

int command_apply(struct invocation *invocation, struct error *err)
{
    if (options_apply(&invocation->environment, err) < 0)
        return -err->code;
    return options_apply(&invocation->line, err);
}

__attribute__((format(printf, 2, 0))) static void report(const char *kind, const char *format,
                                                         va_list arguments)
{
    char message[2 * sizeof(struct error)];
    vsnprintf(message, sizeof message, format, arguments);
    autofree char *printable = text_printable(message);
    fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, kind, printable);
}

void command_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report("error", format, arguments);
    va_end(arguments);
}

void command_hint(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    report("warning", format, arguments);
    va_end(arguments);
}

int command_finish(int result, const struct error *err)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        command_complain("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (result < 0)
        command_complain("%s", err->message);
    return result < 0 ? EXIT_FAILURE : result;
}
