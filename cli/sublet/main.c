#include <getopt.h>
#include <stdbool.h>
#include <string.h>

#include "cli/sublet/daemon.h"
#include "cli/sublet/helper.h"
#include "cli/sublet/local_cluster.h"
#include "cli/sublet/subcommands.h"
#include "common/cluster_dir.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MAX_NODE_CPUS = 4096
};

struct subcommand {
    const char *name;
    const char *letters; /* Of the rows of long_options that it takes. */
    bool needs_operand;
    const char *synopsis;
    const char *help;
    int (*run)(const struct sublet_options *options, struct error *err);
    const char *program; /* In place of `run`: a helper, which reads the options itself. */
};

static int sublet_doctor(const struct sublet_options *options, struct error *err)
{
    return daemon_become_doctor(err);
}

static const struct subcommand subcommands[] = {
    { .name = "up",
      .letters = "dfnc",
      .synopsis = " [--dir DIR] [--config FILE | --nodes N --cpus C]",
      .help = "start a cluster on this machine, or restart those of its daemons that are dead",
      .run = sublet_up },
    { .name = "env",
      .letters = "d",
      .synopsis = " [--dir DIR]",
      .help = "print the lines that point a shell at it: eval \"$(sublet env)\"",
      .run = sublet_env },
    { .name = "down",
      .letters = "d",
      .synopsis = " [--dir DIR]",
      .help = "stop its daemons and kill its running jobs; the queue and the accounts are kept",
      .run = sublet_down },
    { .name = "why",
      .letters = "d",
      .needs_operand = true,
      .synopsis = " JOB [--dir DIR]",
      .help = "say why a job waits, where it runs or how it ended",
      .run = sublet_why },
    { .name = "evacuate",
      .letters = "dr",
      .needs_operand = true,
      .synopsis = " NODES [--reason TEXT] [--dir DIR]",
      .help = "drain nodes for maintenance, and move their jobs away by checkpoints",
      .run = sublet_evacuate },
    { .name = "doctor",
      .letters = "",
      .synopsis = "",
      .help = "say what this host can enforce and checkpoint",
      .run = sublet_doctor },
    { .name = "sim",
      .synopsis = " [--cpus N --policy easy|fcfs | --config FILE --owners FILE] [--json] TRACE",
      .help = "replay a workload trace through the scheduler; \"sublet sim --help\" has more",
      .program = SIM_PROGRAM },
};

static const struct option long_options[] = {
    { "dir", required_argument, NULL, 'd' },
    { "config", required_argument, NULL, 'f' },
    { "nodes", required_argument, NULL, 'n' },
    { "cpus", required_argument, NULL, 'c' },
    { "reason", required_argument, NULL, 'r' },
    { "help", no_argument, NULL, 'h' },
    { 0 },
};

static void print_usage(FILE *out)
{
    fputs("Usage:\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++)
        fprintf(out, "  sublet %s%s\n      %s\n", subcommands[i].name, subcommands[i].synopsis,
                subcommands[i].help);
    fputs("  sublet --help | --version\n\n"
          "DIR holds the cluster's state and logs. By default it is $" CLUSTER_VARIABLE
          ", or else\n"
          "" DEFAULT_CLUSTER_DIR " for root and ~/.local/state/sublet for other users.\n",
          out);
}

static int refuse_subcommand(const char *name, struct error *err)
{
    struct spelling spelling = { .typed = name };
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++)
        spelling_offer(&spelling, subcommands[i].name);
    if (spelling.nearest)
        return error_set(err, EINVAL, "unknown command \"%s\"; did you mean \"%s\"?", name,
                         spelling.nearest);
    return error_set(err, EINVAL, "unknown command \"%s\"; see \"sublet --help\"", name);
}

static int set_option(int letter, const char *value, struct sublet_options *options,
                      struct error *err)
{
    if (!*value)
        return error_set(err, EINVAL, "the value is empty");
    if (letter == 'n')
        return parse_count(value, 1, MAX_LOCAL_NODES, &options->nodes, err);
    if (letter == 'c')
        return parse_count(value, 1, MAX_NODE_CPUS, &options->cpus, err);
    if (letter == 'r')
        options->reason = value;
    else
        *(letter == 'd' ? &options->dir : &options->config) = value;
    return 0;
}

static int become_helper(const char *name, char **argv, struct error *err)
{
    autofree char *program = helper_program(name);
    execv(program, argv);
    return error_from_errno(err, "cannot run %s", program);
}

/* argv starts at the subcommand's name. */
static int run_subcommand(const struct subcommand *command, int argc, char **argv,
                          struct error *err)
{
    if (command->program)
        return become_helper(command->program, argv, err);
    struct sublet_options options = { 0 };
    while (optind < argc) {
        const char *word = argv[optind];
        if (*word != '-' && command->needs_operand && !options.operand) {
            options.operand = argv[optind++];
            continue;
        }
        int row = 0;
        int letter = getopt_long(argc, argv, "+:h", long_options, &row);
        if (letter == 'h') {
            print_usage(stdout);
            return 0;
        }
        if (letter == ':')
            return error_set(err, EINVAL, "%s needs a value", word);
        if (letter < 0 || !strchr(command->letters, letter))
            return error_set(err, EINVAL, "unexpected \"%s\"; the usage is: sublet %s%s", word,
                             command->name, command->synopsis);
        if (set_option(letter, optarg, &options, err) < 0)
            return error_prefix(err, "--%s", long_options[row].name);
    }
    if (command->needs_operand && !options.operand)
        return error_set(err, EINVAL, "something is missing; the usage is: sublet %s%s",
                         command->name, command->synopsis);
    if (options.config && (options.nodes || options.cpus))
        return error_set(err, EINVAL, "--config names the nodes, so leave out --nodes and --cpus");
    return command->run(&options, err);
}

static bool is_one_of(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static int dispatch(int argc, char **argv, struct error *err)
{
    if (is_one_of(argv[0], "--help", "-h")) {
        print_usage(stdout);
        return 0;
    }
    if (is_one_of(argv[0], "--version", "-V")) {
        puts("sublet " SUBLET_VERSION);
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++)
        if (strcmp(argv[0], subcommands[i].name) == 0)
            return run_subcommand(&subcommands[i], argc, argv, err);
    return refuse_subcommand(argv[0], err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_FAILURE;
    }
    struct error err;
    if (dispatch(argc - 1, argv + 1, &err) < 0) {
        fprintf(stderr, "sublet: error: %s\n", err.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
