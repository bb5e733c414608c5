#include "cli/slurm/priority_table.h"

#include "cli/slurm/job_text.h"

#define LONG_FORMAT                                                                                \
    "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10n %.10Q %.11N %.20T"
#define LONG_NORMALIZED_FORMAT "%.15i %9r %.8u %.8o %10y %10a %10b %10f %10j %10p %10n %10q %20t"

static uint32_t weight_named(const ClusterInfo *cluster, const char *name)
{
    return (uint32_t)strtoul(cluster_setting(cluster, name) ?: "0", NULL, 10);
}

struct priority_weights priority_weights_of(const ClusterInfo *cluster)
{
    return (struct priority_weights){
        .age = weight_named(cluster, "PriorityWeightAge"),
        .fair_share = weight_named(cluster, "PriorityWeightFairShare"),
        .size = weight_named(cluster, "PriorityWeightJobSize"),
        .partition = weight_named(cluster, "PriorityWeightPartition"),
        .qos = weight_named(cluster, "PriorityWeightQOS"),
    };
}

static const PriorityFactors *factors_of(const void *row)
{
    return ((const struct priority_row *)row)->factors;
}

static const struct priority_weights *weights_of(const void *row)
{
    return ((const struct priority_row *)row)->weights;
}

/* Defines NAME_normalized, NAME_weighted, NAME_weight and NAME_rank. */
#define FACTOR_TEXTS(name, factor)                                                                 \
    static const char *name##_normalized(const void *row, struct cell *cell)                       \
    {                                                                                              \
        return cell_format(cell, "%.7f", factors_of(row)->factor);                                 \
    }                                                                                              \
    static const char *name##_weighted(const void *row, struct cell *cell)                         \
    {                                                                                              \
        return cell_format(cell, "%.0f", factors_of(row)->factor * weights_of(row)->name);         \
    }                                                                                              \
    static const char *name##_weight(const void *row, struct cell *cell)                           \
    {                                                                                              \
        return cell_number(cell, weights_of(row)->name);                                           \
    }                                                                                              \
    static int64_t name##_rank(const void *row)                                                    \
    {                                                                                              \
        return (int64_t)(factors_of(row)->factor * UINT32_MAX);                                    \
    }

FACTOR_TEXTS(age, age)
FACTOR_TEXTS(fair_share, fair_share)
FACTOR_TEXTS(size, size)
FACTOR_TEXTS(partition, partition_factor)
FACTOR_TEXTS(qos, qos)

static const char *partition_name(const void *row, struct cell *cell)
{
    return factors_of(row)->partition;
}

static const char *priority(const void *row, struct cell *cell)
{
    return cell_number(cell, factors_of(row)->priority);
}

static const char *priority_normalized(const void *row, struct cell *cell)
{
    return cell_normalized_priority(cell, factors_of(row)->priority);
}

static int64_t priority_rank(const void *row)
{
    return factors_of(row)->priority;
}

static int64_t nice_rank(const void *row)
{
    return request_of(row)->nice;
}

const struct field sprio_fields[] = {
    { "Account", 'o', "ACCOUNT", .text = job_text_account },
    { "Age", 'A', "AGE", .text = age_weighted, .rank = age_rank },
    { "AgeNorm", 'a', "AGE", .text = age_normalized, .rank = age_rank },
    { "FairShare", 'F', "FAIRSHARE", .text = fair_share_weighted, .rank = fair_share_rank },
    { "FairShareNorm", 'f', "FAIRSHARE", .text = fair_share_normalized, .rank = fair_share_rank },
    { "JobID", 'i', "JOBID", .text = job_text_raw_id },
    { "JobSize", 'J', "JOBSIZE", .text = size_weighted, .rank = size_rank },
    { "JobSizeNorm", 'j', "JOBSIZE", .text = size_normalized, .rank = size_rank },
    { "Nice", 'N', "NICE", .text = job_text_nice, .rank = nice_rank },
    { "Partition", 'P', "PARTITION", .text = partition_weighted, .rank = partition_rank },
    { "PartitionName", 'r', "PARTITION", .text = partition_name },
    { "PartitionNorm", 'p', "PARTITION", .text = partition_normalized, .rank = partition_rank },
    { "Priority", 'Y', "PRIORITY", .text = priority, .rank = priority_rank },
    { "PriorityNorm", 'y', "PRIORITY", .text = priority_normalized, .rank = priority_rank },
    { "QOS", 'Q', "QOS", .text = qos_weighted, .rank = qos_rank },
    { "QOSName", 'n', "QOSNAME", .text = job_text_qos },
    { "QOSNorm", 'q', "QOS", .text = qos_normalized, .rank = qos_rank },
    { "User", 'u', "USER", .text = job_text_user },
    /* Sublet has no such factors, so each shows what Slurm's does where it is not used. */
    { "Assoc", 'B', "ASSOC", .fixed = "0" },
    { "AssocNorm", 'b', "ASSOC", .fixed = "0.0000000" },
    { "Site", 'S', "SITE", .fixed = "0" },
    { "TRES", 'T', "TRES", .fixed = "" },
    { "TRESNorm", 't', "TRES", .fixed = "" },
    { 0 },
};

/* The last stands in for all that are not listed. */
static const struct field weight_fields[] = {
    { "Age", .text = age_weight },
    { "AgeNorm", .text = age_weight },
    { "Assoc", .fixed = "0" },
    { "AssocNorm", .fixed = "0" },
    { "FairShare", .text = fair_share_weight },
    { "FairShareNorm", .text = fair_share_weight },
    { "JobID", .fixed = "Weights" },
    { "JobSize", .text = size_weight },
    { "JobSizeNorm", .text = size_weight },
    { "Partition", .text = partition_weight },
    { "PartitionNorm", .text = partition_weight },
    { "QOS", .text = qos_weight },
    { "QOSNorm", .text = qos_weight },
    { "Site", .fixed = "1" },
    { .fixed = "" },
};

char *priority_format(const struct priority_weights *weights, bool is_long, bool is_normalized,
                      bool with_user)
{
    if (is_long)
        return xstrdup(is_normalized ? LONG_NORMALIZED_FORMAT : LONG_FORMAT);
    const struct {
        uint32_t weight;
        const char *weighted, *normalized;
    } columns[] = {
        { 1, "%.15i %9r", "%.15i %9r" },
        { with_user, " %.8u", " %.8u" },
        { 1, " %.10Y %.10S", " %10y" },
        { weights->age, " %.10A", " %10a" },
        { weights->fair_share, " %.10F", " %10f" },
        { weights->size, " %.10J", " %10j" },
        { weights->partition, " %.10P", " %10p" },
        { weights->qos, " %.10Q", " %10q" },
    };
    char *format = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&format, &length);
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
        if (columns[i].weight)
            fputs(is_normalized ? columns[i].normalized : columns[i].weighted, stream);
    fclose(stream);
    return format;
}

void priority_weights_print(const struct priority_weights *weights, const struct table *table,
                            FILE *stream)
{
    struct table of_weights = table_with_fields(table, weight_fields);
    table_print_row(&of_weights, &(struct priority_row){ .weights = weights }, stream);
    free(of_weights.columns);
}
