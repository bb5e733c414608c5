#include "cli/connection.h"
#include "cli/sublet/local_cluster.h"
#include "cli/sublet/shell_word.h"
#include "cli/sublet/subcommands.h"
#include "common/cluster_dir.h"
#include "common/memory.h"

int sublet_env(const struct sublet_options *options, struct error *err)
{
    autofree char *chosen = local_cluster_choose(options->dir);
    autofree char *path = realpath(chosen, NULL);
    /* A user who has no cluster of their own means the machine's. */
    if (!path && !options->dir)
        path = realpath(cluster_folder(), NULL);
    if (!path && errno == ENOENT)
        return error_set(err, ENOENT, "there is no cluster in %s; start one with \"sublet up\"",
                         chosen);
    if (!path)
        return error_from_errno(err, "cannot reach %s", chosen);

    autofree char *prefix = installation_prefix();
    autofree char *commands = xasprintf("%s/bin", prefix);
    autofree char *commands_word = shell_word(commands);
    autofree char *path_word = shell_word(path);
    printf("export PATH=%s:\"$PATH\"\nexport " CLUSTER_VARIABLE "=%s\n", commands_word, path_word);
    return 0;
}
