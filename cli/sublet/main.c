#include <string.h>

#include "cli/command.h"
#include "cli/sublet/daemon.h"
#include "cli/sublet/helper.h"
#include "cli/sublet/local_cluster.h"
#include "cli/sublet/subcommands.h"
#include "common/cluster_dir.h"
#include "common/text.h"
#include "common/units.h"

enum {
    MAX_NODE_CPUS = 4096
};

static struct sublet_options given;
static struct invocation invocation;

static int parse_text(const char *value, void *field, struct error *err)
{
    return *value ? option_text(value, field, err) : error_set(err, EINVAL, "the value is empty");
}

static int parse_nodes(const char *value, void *field, struct error *err)
{
    return parse_count(value, 1, MAX_LOCAL_NODES, field, err);
}

static int parse_cpus(const char *value, void *field, struct error *err)
{
    return parse_count(value, 1, MAX_NODE_CPUS, field, err);
}

#define AT(field) offsetof(struct sublet_options, field)

/* clang-format off */
static const struct option_row dir_options[] = {
    { .name = "dir", .value = "DIR",
      .parse = parse_text, .offset = AT(dir),
      .help = "the folder of the cluster's state and logs" },
    { 0 },
};

static const struct option_row up_options[] = {
    { .name = "config", .value = "FILE",
      .parse = parse_text, .offset = AT(config),
      .help = "the site, in the syntax of slurm.conf" },
    { .name = "nodes", .value = "N",
      .parse = parse_nodes, .offset = AT(nodes),
      .help = "without --config: this many nodes" },
    { .name = "cpus", .value = "N",
      .parse = parse_cpus, .offset = AT(cpus),
      .help = "without --config: this many CPUs on each" },
    { 0 },
};

static const struct option_row evacuate_options[] = {
    { .name = "reason", .value = "TEXT",
      .parse = parse_text, .offset = AT(reason),
      .help = "why, for sinfo -R to show" },
    { 0 },
};
/* clang-format on */

struct subcommand {
    const char *name;
    const char *operand; /* Its name in --help, or NULL if there is none. */
    const char *help;
    struct option_group groups[3];
    int (*run)(const struct sublet_options *options, struct error *err);
    const char *program; /* In place of `run`: a helper, which reads the options itself. */
};

static int sublet_doctor(const struct sublet_options *options, struct error *err)
{
    return daemon_become_doctor(err);
}

static const struct subcommand subcommands[] = {
    { .name = "up",
      .help = "Starts a cluster on this machine, or those of its daemons that are dead.",
      .groups = { { dir_options, &given }, { up_options, &given } },
      .run = sublet_up },
    { .name = "env",
      .help = "Prints the lines that point a shell at the cluster: eval \"$(sublet env)\".",
      .groups = { { dir_options, &given } },
      .run = sublet_env },
    { .name = "down",
      .help = "Stops the daemons and kills running jobs. The queue and the accounts are kept.",
      .groups = { { dir_options, &given } },
      .run = sublet_down },
    { .name = "why",
      .operand = "JOB",
      .help = "Says why a job waits, where it runs or how it ended.",
      .groups = { { dir_options, &given } },
      .run = sublet_why },
    { .name = "evacuate",
      .operand = "NODES",
      .help = "Drains nodes for maintenance, and moves their jobs away by checkpoints.",
      .groups = { { dir_options, &given }, { evacuate_options, &given } },
      .run = sublet_evacuate },
    { .name = "doctor",
      .help = "Says what this host can enforce and checkpoint.",
      .run = sublet_doctor },
    { .name = "sim",
      .operand = "TRACE",
      .help = "Replays a workload trace through the scheduler.",
      .program = SIM_PROGRAM },
};

/* Laid out as help_print() would. */
static void print_usage(FILE *out)
{
    fputs("Usage: sublet COMMAND [OPTION...]\n"
          "Runs a cluster, and explains its jobs. Each COMMAND has a --help of its own.\n"
          "The cluster's folder is the one given by --dir or $" CLUSTER_VARIABLE ", or else\n"
          "" DEFAULT_CLUSTER_DIR " for root and ~/.local/state/sublet for other users.\n\n",
          out);
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
        autofree char *form = xasprintf("%s %s", subcommands[i].name, subcommands[i].operand ?: "");
        fprintf(out, "  %-14s  %s\n", form, subcommands[i].help);
    }
    fputs("\n  -h, --help      print this text\n  -V, --version   print the version\n", out);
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

static int become_helper(const char *name, char **argv, struct error *err)
{
    autofree char *program = helper_program(name);
    execv(program, argv);
    return error_from_errno(err, "cannot run %s", program);
}

/* argv starts at the subcommand's name. */
static int run_subcommand(const struct subcommand *subcommand, int argc, char **argv,
                          struct error *err)
{
    if (subcommand->program)
        return become_helper(subcommand->program, argv, err);
    const char *operand = subcommand->operand;
    autofree char *synopsis =
        xasprintf("%s%s%s [OPTION...]", subcommand->name, operand ? " " : "", operand ?: "");
    autofree char *usage = xasprintf("%s\n%s", synopsis, subcommand->help);
    struct command command = { .usage = usage,
                               .groups = subcommand->groups,
                               .takes_operands = true };
    if (command_start(&command, argc, argv, &invocation, err) < 0)
        return -err->code;

    const struct words *operands = &invocation.line.operands;
    size_t wanted = operand ? 1 : 0;
    if (operands->count > wanted)
        return error_set(err, EINVAL, "unexpected \"%s\"; the usage is: sublet %s",
                         operands->items[wanted], synopsis);
    if (operands->count < wanted)
        return error_set(err, EINVAL, "something is missing; the usage is: sublet %s", synopsis);
    if (given.config && (given.nodes || given.cpus))
        return error_set(err, EINVAL, "--config names the nodes, so leave out --nodes and --cpus");
    given.operand = operand ? operands->items[0] : NULL;
    return subcommand->run(&given, err);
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
