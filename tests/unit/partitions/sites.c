#include "sites.h"

#include "common/hostlist.h"

struct site *site_from(const char *text)
{
    struct site *site = NULL;
    struct error err;
    if (site_parse("site.conf", text, &site, &err) < 0)
        fail_msg("%s", err.message);
    return site;
}

void cleanup_site(struct site **site)
{
    site_free(*site);
}

char *nodes_of(const struct site *site, const char *partition)
{
    const struct partition *found = site_find_partition(site, partition);
    assert_non_null(found);
    autofree const char **names = xcalloc(found->node_count, sizeof *names);
    for (unsigned i = 0; i < found->node_count; i++)
        names[i] = site->nodes[found->nodes[i]].name;
    return hostlist_compress(names, found->node_count);
}

void assert_refused(const char *text, const char *part_of_message)
{
    struct site *site = NULL;
    struct error err;
    if (site_parse("site.conf", text, &site, &err) == 0)
        fail_msg("accepted: %s", text);
    assert_null(site);
    assert_contains(err.message, part_of_message);
}
