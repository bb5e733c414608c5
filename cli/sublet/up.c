#include <string.h>
#include <sys/stat.h>

#include "cli/sublet/daemon.h"
#include "cli/sublet/launch.h"
#include "cli/sublet/local_config.h"
#include "cli/sublet/shell_word.h"
#include "cli/sublet/subcommands.h"
#include "common/cluster_dir.h"
#include "common/hostlist.h"
#include "common/message.h"

/* The path is absolute, without links. */
static void warn_if_closed_to_others(const char *path, const char *what)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        autofree char *part = xstrndup(path, (size_t)(end - path));
        struct stat status;
        if (stat(part, &status) == 0 && !(status.st_mode & S_IXOTH)) {
            fprintf(stderr,
                    "sublet: warning: other users cannot reach %s in %s, because they may not "
                    "enter %s\n",
                    what, path, part);
            return;
        }
    }
}

static bool is_first_mention(const ClusterInfo *info, size_t node, const char *shortcoming)
{
    for (size_t i = 0; i < node; i++)
        for (size_t j = 0; j < info->nodes[i]->n_shortcomings; j++)
            if (strcmp(info->nodes[i]->shortcomings[j], shortcoming) == 0)
                return false;
    return true;
}

static void warn_of_shortcomings(const ClusterInfo *info)
{
    for (size_t i = 0; i < info->n_nodes; i++)
        for (size_t j = 0; j < info->nodes[i]->n_shortcomings; j++)
            if (is_first_mention(info, i, info->nodes[i]->shortcomings[j]))
                fprintf(stderr, "sublet: warning: %s\n", info->nodes[i]->shortcomings[j]);
}

static void report(const struct local_cluster *cluster, const ClusterInfo *info)
{
    autofree char *prefix = installation_prefix();
    autofree char *commands = xasprintf("%s/bin", prefix);
    warn_of_shortcomings(info);
    if (geteuid() == 0) {
        warn_if_closed_to_others(cluster->path, "the cluster");
        warn_if_closed_to_others(commands, "the commands");
    }

    autofree const char **names = xcalloc(info->n_nodes, sizeof *names);
    for (size_t i = 0; i < info->n_nodes; i++)
        names[i] = info->nodes[i]->name;
    autofree char *nodes = hostlist_compress(names, info->n_nodes);
    autofree char *commands_word = shell_word(commands);
    autofree char *path_word = shell_word(cluster->path);
    printf("The cluster in %s is up, with %s. To use it:\n  eval \"$(%s/sublet env --dir %s)\"\n",
           cluster->path, nodes, commands_word, path_word);
}

int sublet_up(const struct sublet_options *options, struct error *err)
{
    umask(022);
    if (options->config && local_config_check(options->config, err) < 0)
        return -err->code;

    autofree char *path = local_cluster_choose(options->dir);
    cleanup_with(local_cluster_close) struct local_cluster cluster = CLOSED_CLUSTER;
    if (local_cluster_create(path, &cluster, err) < 0)
        return -err->code;
    pid_t scheduler = daemon_pid(&cluster, SCHEDULER_NAME, err);
    automessage Reply *reply = NULL;
    if (scheduler < 0 || local_config_install(&cluster, options, scheduler > 0, err) < 0 ||
        launch_cluster(&cluster, &reply, err) < 0)
        return -err->code;
    report(&cluster, reply->cluster);
    return 0;
}
