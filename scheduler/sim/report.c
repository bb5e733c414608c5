#include "scheduler/sim/report.h"

#include <jansson.h>
#include <math.h>

#include "common/memory.h"

enum unit {
    COUNT,
    SECONDS,
    RATIO,
    FRACTION,
    CPU_HOURS, /* Of a value in CPU-seconds. */
};

struct row {
    const char *key, *label;
    enum unit unit;
    double value;
};

static GArray *rows_from(const struct row *rows, unsigned count)
{
    return g_array_append_vals(g_array_new(false, false, sizeof *rows), rows, count);
}

static GArray *pool_rows(const struct figures *figures)
{
    const struct waits *waits = &figures->guests;
    const struct row rows[] = {
        { "jobs", "Jobs", COUNT, waits->ms->len },
        { "refused_jobs", "Jobs larger than the pool", COUNT, figures->refused },
        { "mean_wait_s", "Mean wait", SECONDS, waits_mean_s(waits) },
        { "median_wait_s", "Median wait", SECONDS, waits_quantile_s(waits, 0.5) },
        { "max_wait_s", "Longest wait", SECONDS, waits_quantile_s(waits, 1) },
        { "mean_bounded_slowdown", "Mean bounded slowdown", RATIO, waits_mean_slowdown(waits) },
        { "utilisation", "Utilisation", FRACTION, figures_utilisation(figures) },
        { "makespan_s", "Makespan", SECONDS, (double)figures->makespan_ms / 1000 },
    };
    return rows_from(rows, ARRAY_LENGTH(rows));
}

static GArray *site_rows(const struct figures *figures)
{
    const struct waits *owners = &figures->owners, *guests = &figures->guests;
    const struct losses *losses = &figures->losses;
    const struct row rows[] = {
        { "utilisation", "Utilisation", FRACTION, figures_utilisation(figures) },
        { "makespan_s", "Makespan", SECONDS, (double)figures->makespan_ms / 1000 },
        { "refused_jobs", "Refused jobs", COUNT, figures->refused },
        { "refused_cpu_h", "  their work", CPU_HOURS, figures->refused_work },
        { "owner_jobs", "Owners' jobs", COUNT, owners->ms->len },
        { "owner_cpu_h", "  their work", CPU_HOURS, owners->work },
        { "owner_mean_wait_s", "  mean wait", SECONDS, waits_mean_s(owners) },
        { "owner_median_wait_s", "  median wait", SECONDS, waits_quantile_s(owners, 0.5) },
        { "owner_mean_bounded_slowdown", "  mean bounded slowdown", RATIO,
          waits_mean_slowdown(owners) },
        { "guest_jobs", "Guests' jobs", COUNT, guests->ms->len },
        { "guest_cpu_h", "  their work", CPU_HOURS, guests->work },
        { "guest_mean_wait_s", "  mean wait", SECONDS, waits_mean_s(guests) },
        { "guest_median_wait_s", "  median wait", SECONDS, waits_quantile_s(guests, 0.5) },
        { "guest_mean_bounded_slowdown", "  mean bounded slowdown", RATIO,
          waits_mean_slowdown(guests) },
        { "owners_as_guests_jobs", "  from owners", COUNT, figures->demoted },
        { "owners_as_guests_cpu_h", "    their work", CPU_HOURS, figures->demoted_work },
        { "displacements", "Displacements", COUNT, losses->displacements },
        { "restarts", "  with a restart", COUNT, losses->restarts },
        { "mean_return_s", "  mean time to return", SECONDS, losses_mean_return_s(losses) },
        { "lost_cpu_h", "Guests' lost work", CPU_HOURS, losses_total(losses) },
        { "discarded_cpu_h", "  discarded", CPU_HOURS, losses->discarded },
        { "dump_cpu_h", "  dumping", CPU_HOURS, losses->dumping },
        { "restore_cpu_h", "  restoring", CPU_HOURS, losses->restoring },
        { "held_up_cpu_h", "Held up by dumps", CPU_HOURS, losses->held_up },
    };
    return rows_from(rows, ARRAY_LENGTH(rows));
}

static GArray *rows_of(const struct report *report, unsigned column)
{
    return (report->pool_cpus ? pool_rows : site_rows)(&report->columns[column].figures);
}

static json_t *json_of(const struct row *row)
{
    if (isnan(row->value))
        return json_null();
    if (row->unit == COUNT)
        return json_integer((json_int_t)row->value);
    return json_real(row->unit == CPU_HOURS ? row->value / 3600 : row->value);
}

static void add_column(json_t *object, const struct report *report, unsigned column)
{
    g_autoptr(GArray) rows = rows_of(report, column);
    for (unsigned i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        json_object_set_new(object, row->key, json_of(row));
    }
    const struct figures *figures = &report->columns[column].figures;
    if (figures->refused && !report->pool_cpus)
        json_object_set_new(object, "first_refusal", json_string(figures->first_refusal.message));
}

static json_t *json_of_flaws(const struct trace *trace)
{
    json_t *object = json_object();
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        g_autofree char *key = g_strdelimit(g_strdup(flaw_name(flaw)), " ", '_');
        json_object_set_new(object, key, json_integer(trace->flawed[flaw]));
    }
    return object;
}

void report_print_json(const struct report *report)
{
    json_auto_t *root = json_object();
    if (report->pool_cpus) {
        json_object_set_new(root, "policy", json_string(report->columns[0].name));
        json_object_set_new(root, "cpus", json_integer(report->pool_cpus));
        add_column(root, report, 0);
    }
    for (unsigned i = 0; !report->pool_cpus && i < report->column_count; i++) {
        json_t *column = json_object();
        add_column(column, report, i);
        json_object_set_new(root, report->columns[i].name, column);
    }
    json_object_set_new(root, "unusable_jobs", json_of_flaws(report->trace));
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
}

static void print_cell(const struct row *row)
{
    static const struct {
        double scale;
        int decimals;
    } formats[] = {
        [COUNT] = { 1, 0 },
        [SECONDS] = { 1, 1 },
        [RATIO] = { 1, 2 },
        [FRACTION] = { 100, 1 },
        [CPU_HOURS] = { 1.0 / 3600, 1 },
    };
    if (isnan(row->value))
        printf("%14s", "-");
    else
        printf("%14.*f", formats[row->unit].decimals, row->value * formats[row->unit].scale);
}

static void print_notes(const struct report *report)
{
    const char *gap = "\n";
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (report->trace->flawed[flaw]) {
            printf("%sLeft out: %u job(s) with %s.\n", gap, report->trace->flawed[flaw],
                   flaw_name(flaw));
            gap = "";
        }
    for (unsigned i = 0; !report->pool_cpus && i < report->column_count; i++)
        if (report->columns[i].figures.refused) {
            printf("%sFirst refusal under %s: %s.\n", gap, report->columns[i].name,
                   report->columns[i].figures.first_refusal.message);
            gap = "";
        }
}

void report_print_table(const struct report *report)
{
    static const char *const suffixes[] = {
        [COUNT] = "", [SECONDS] = " s", [RATIO] = "", [FRACTION] = " %", [CPU_HOURS] = " CPU-h",
    };
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    autofree char *title =
        report->pool_cpus ? xasprintf("Pool of %u CPUs", report->pool_cpus) : xstrdup("Sharing");
    printf("%-26s", title);
    for (unsigned c = 0; c < report->column_count; c++) {
        g_ptr_array_add(columns, rows_of(report, c));
        printf("%14s", report->columns[c].name);
    }
    putchar('\n');
    const GArray *first = columns->pdata[0];
    for (unsigned r = 0; r < first->len; r++) {
        const struct row *row = &g_array_index(first, struct row, r);
        printf("%-26s", row->label);
        for (unsigned c = 0; c < columns->len; c++)
            print_cell(&g_array_index((GArray *)columns->pdata[c], struct row, r));
        puts(suffixes[row->unit]);
    }
    print_notes(report);
}
