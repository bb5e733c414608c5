#include "cli/cluster_choice.h"

#include <string.h>

#include "cli/cluster_info.h"
#include "cli/words.h"
#include "common/message.h"

int cluster_choice_check(const char *list, char **name, struct error *err)
{
    if (!list)
        return 0;
    automessage ClusterInfo *cluster = NULL;
    if (cluster_info_load(&cluster, err) < 0)
        return -err->code;
    autowords struct words names = { 0 };
    words_split(&names, list);
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], cluster->name) != 0 &&
            strcasecmp(names.items[i], "all") != 0)
            return error_set(err, ENOENT,
                             "--clusters: there is no cluster \"%s\"; this one is called %s",
                             names.items[i], cluster->name);
    if (name)
        *name = xstrdup(cluster->name);
    return 0;
}
