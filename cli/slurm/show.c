#include "cli/slurm/show.h"

#include <string.h>
#include <time.h>

#include "cli/job_list.h"
#include "cli/slurm/json_cluster.h"
#include "cli/slurm/json_jobs.h"
#include "common/message.h"
#include "common/text.h"

#define autohosts cleanup_with(hostlist_clear)

int show_jobs(const struct words *names, struct record *record, struct error *err)
{
    cleanup_with(job_filter_clear) struct job_filter filter = { .scope = LIST_JOBS__SCOPE__RECENT };
    cleanup_with(job_list_clear) struct job_list jobs = { 0 };
    filter.with_starts = names->count > 0;
    if (job_ids_parse(names, &filter.ids, err) < 0 || job_list_load(&filter, &jobs, err) < 0)
        return -err->code;
    if (jobs.count == 0 && names->count > 0)
        return error_set(err, ENOENT,
                         "Invalid job id specified; sacct shows jobs that ended long ago");
    if (record->json) {
        json_print_queue(&jobs);
        return 0;
    }
    if (jobs.count == 0 && !record->is_quiet)
        fputs("No jobs in the system\n", record->stream);
    for (size_t i = 0; i < jobs.count; i++)
        record_job(record, &jobs.rows[i]);
    return 0;
}

static int expand_all(const struct words *lists, struct hostlist *out, struct error *err)
{
    autofree char *joined = join_with_commas(lists->items, lists->count);
    return hostlist_expand(joined, out, err);
}

static int find_node(const ClusterInfo *cluster, const char *name, uint32_t *index,
                     struct error *err)
{
    for (*index = 0; *index < cluster->n_nodes; (*index)++)
        if (strcmp(cluster->nodes[*index]->name, name) == 0)
            return 0;
    return error_set(err, ENOENT, "Node %s not found", name);
}

int show_nodes(const struct words *names, struct record *record, struct error *err)
{
    autohosts struct hostlist wanted = { 0 };
    automessage ClusterInfo *cluster = NULL;
    if (expand_all(names, &wanted, err) < 0 || cluster_info_load(&cluster, err) < 0)
        return -err->code;
    size_t count = wanted.count ?: cluster->n_nodes;
    autofree uint32_t *indexes = xcalloc(count + 1, sizeof *indexes);
    for (uint32_t i = 0; i < count; i++) {
        indexes[i] = i;
        if (wanted.count && find_node(cluster, wanted.names[i], &indexes[i], err) < 0)
            return -err->code;
        if (!record->json)
            record_node(record, cluster, indexes[i]);
    }
    if (record->json)
        json_print_nodes(cluster, indexes, count);
    return 0;
}

static int find_partition(const ClusterInfo *cluster, const char *name, uint32_t *index,
                          struct error *err)
{
    for (*index = 0; *index < cluster->n_partitions; (*index)++)
        if (strcmp(cluster->partitions[*index]->name, name) == 0)
            return 0;
    return error_set(err, ENOENT, "Partition %s not found", name);
}

int show_partitions(const struct words *names, struct record *record, struct error *err)
{
    automessage ClusterInfo *cluster = NULL;
    if (cluster_info_load(&cluster, err) < 0)
        return -err->code;
    size_t count = names->count ?: cluster->n_partitions;
    autofree uint32_t *indexes = xcalloc(count + 1, sizeof *indexes);
    for (uint32_t i = 0; i < count; i++) {
        indexes[i] = i;
        if (names->count && find_partition(cluster, names->items[i], &indexes[i], err) < 0)
            return -err->code;
        if (!record->json)
            record_partition(record, cluster, cluster->partitions[indexes[i]]);
    }
    if (record->json)
        json_print_partitions(cluster, indexes, count);
    return 0;
}

int show_config(const struct words *names, struct record *record, struct error *err)
{
    if (names->count > 0)
        return error_set(err, EINVAL, "show config takes no names, but got \"%s\"",
                         names->items[0]);
    automessage ClusterInfo *cluster = NULL;
    if (cluster_info_load(&cluster, err) < 0)
        return -err->code;
    fprintf(record->stream, "Configuration data as of %s\n",
            format_instant((int64_t)time(NULL) * 1000).text);
    for (size_t i = 0; i < cluster->n_settings; i++) {
        autofree char *value = text_printable(cluster->settings[i]->value);
        fprintf(record->stream, "%-23s = %s\n", cluster->settings[i]->name, value);
    }
    return 0;
}

static void put_printable_line(const char *text, FILE *stream)
{
    autofree char *printable = text_printable(text);
    fprintf(stream, "%s\n", printable);
}

int show_host_names(const struct words *names, struct record *record, struct error *err)
{
    const char *own = getenv("SLURM_JOB_NODELIST") ?: getenv("SLURM_NODELIST");
    if (names->count == 0 && !own)
        return error_set(err, EINVAL, "host list is empty; outside a job, give one such as n[1-4]");
    autohosts struct hostlist hosts = { 0 };
    if ((names->count ? expand_all(names, &hosts, err) : hostlist_expand(own, &hosts, err)) < 0)
        return -err->code;
    for (size_t i = 0; i < hosts.count; i++)
        put_printable_line(hosts.names[i], record->stream);
    return 0;
}

static int compare_hosts(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int fold_hosts(const struct words *names, bool sorted, FILE *stream, struct error *err)
{
    if (names->count > 0 && names->items[0][0] == '/')
        return error_set(err, ENOTSUP, "Sublet does not read node names from a file; list them");
    autohosts struct hostlist hosts = { 0 };
    if (expand_all(names, &hosts, err) < 0)
        return -err->code;
    if (hosts.count == 0)
        return error_set(err, EINVAL, "host list is empty; give one such as n1,n2,n3");
    if (sorted)
        qsort(hosts.names, hosts.count, sizeof(char *), compare_hosts);
    autofree char *folded = hostlist_compress((const char *const *)hosts.names, hosts.count);
    put_printable_line(folded, stream);
    return 0;
}

int show_host_list(const struct words *names, struct record *record, struct error *err)
{
    return fold_hosts(names, false, record->stream, err);
}

int show_sorted_host_list(const struct words *names, struct record *record, struct error *err)
{
    return fold_hosts(names, true, record->stream, err);
}

static int show_none(const char *kind, const char *sentence, const struct words *names,
                     struct record *record, struct error *err)
{
    if (names->count > 0)
        return error_set(err, ENOENT, "%s %s not found; Sublet has none", kind, names->items[0]);
    put_printable_line(sentence, record->stream);
    return 0;
}

int show_licenses(const struct words *names, struct record *record, struct error *err)
{
    return show_none("License", "No licenses configured in Slurm.", names, record, err);
}

int show_reservations(const struct words *names, struct record *record, struct error *err)
{
    return show_none("Reservation", "No reservations in the system", names, record, err);
}
