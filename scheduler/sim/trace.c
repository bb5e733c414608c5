#include "scheduler/sim/trace.h"

#include <archive.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum field {
    FIELD_ID = 0,
    FIELD_SUBMIT = 1,
    FIELD_RUN = 3,
    FIELD_CPUS_GIVEN = 4,
    FIELD_MEMORY_USED = 6,
    FIELD_CPUS_ASKED = 7,
    FIELD_TIME_ASKED = 8,
    FIELD_MEMORY_ASKED = 9,
    FIELD_USER = 11,
    FIELD_GROUP = 12,
    FIELD_COUNT = 18,
};

enum {
    BLOCK_BYTES = 64 << 10,
    MAX_LINE_BYTES = 16 << 10,
};

const char *flaw_name(enum flaw flaw)
{
    static const char *const names[] = {
        [FLAW_NO_SUBMIT_TIME] = "no submit time",
        [FLAW_NO_RUN_TIME] = "no run time",
        [FLAW_NO_TIME_LIMIT] = "no time limit",
        [FLAW_NO_SIZE] = "no size",
    };
    return names[flaw];
}

/* The largest that fits where the field is kept. */
static double bound_of(enum field field)
{
    switch (field) {
    case FIELD_SUBMIT:
    case FIELD_RUN:
    case FIELD_CPUS_GIVEN:
    case FIELD_MEMORY_USED:
    case FIELD_CPUS_ASKED:
    case FIELD_TIME_ASKED:
    case FIELD_MEMORY_ASKED:
        return UINT32_MAX;
    case FIELD_USER:
    case FIELD_GROUP:
        return INT32_MAX;
    default:
        return 1e18;
    }
}

static int parse_field(const char *word, enum field field, double *out, struct error *err)
{
    /* Nearly all are integers, and strtod() takes several times as long. */
    char *end;
    *out = (double)strtoll(word, &end, 10);
    if (*end)
        *out = strtod(word, &end);
    if (!*end && fabs(*out) <= bound_of(field))
        return 0;
    g_autofree char *valid = g_utf8_make_valid(word, (ssize_t)strnlen(word, 32));
    autofree char *shown = text_printable(valid);
    return error_set(err, EINVAL, "field %d is \"%s\", which is %s", field + 1, shown,
                     *end ? "not a number" : "out of range");
}

static int parse_fields(char *line, double fields[FIELD_COUNT], struct error *err)
{
    unsigned count = 0;
    for (char *rest, *word = strtok_r(line, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest), count++)
        if (count < FIELD_COUNT && parse_field(word, count, &fields[count], err) < 0)
            return -err->code;
    if (count != FIELD_COUNT)
        return error_set(err, EINVAL,
                         "the line has %u fields; in the Standard Workload Format a job has %d, "
                         "with -1 for those that are unknown",
                         count, FIELD_COUNT);
    return 0;
}

static uint32_t count_from(double field)
{
    return field > 0 ? (uint32_t)ceil(field) : 0;
}

static void add_job(struct trace *trace, const double fields[FIELD_COUNT])
{
    struct trace_job job = {
        .id = (int64_t)fields[FIELD_ID],
        .submit_ms = llround(fields[FIELD_SUBMIT] * 1000),
        .run_ms = llround(fields[FIELD_RUN] * 1000),
        .limit_s = count_from(fields[FIELD_TIME_ASKED]),
        .cpus = count_from(fields[FIELD_CPUS_ASKED]) ?: count_from(fields[FIELD_CPUS_GIVEN]),
        .asked_kib = count_from(fields[FIELD_MEMORY_ASKED]),
        .used_kib = count_from(fields[FIELD_MEMORY_USED]),
        .user = (int32_t)MAX(fields[FIELD_USER], -1),
        .group = (int32_t)MAX(fields[FIELD_GROUP], -1),
    };
    const bool has[FLAW_COUNT] = {
        [FLAW_NO_SUBMIT_TIME] = job.submit_ms < 0,
        [FLAW_NO_RUN_TIME] = job.run_ms <= 0,
        [FLAW_NO_TIME_LIMIT] = job.limit_s == 0,
        [FLAW_NO_SIZE] = job.cpus == 0,
    };
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (has[flaw]) {
            trace->flawed[flaw]++;
            return;
        }
    job.run_ms = MIN(job.run_ms, (int64_t)job.limit_s * 1000);
    g_array_append_val(trace->jobs, job);
}

static int take_line(struct trace *trace, char *line, struct error *err)
{
    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, BLANKS);
    int cpus;
    if (*line == ';' && sscanf(line, "; MaxProcs : %9d", &cpus) == 1 && cpus > 0)
        trace->cpus = (uint64_t)cpus;
    if (*line == ';' || !*line)
        return 0;
    double fields[FIELD_COUNT] = { 0 };
    if (parse_fields(line, fields, err) < 0)
        return -err->code;
    add_job(trace, fields);
    return 0;
}

static ssize_t read_archive(void *archive, char *buffer, size_t size)
{
    ssize_t count = archive_read_data(archive, buffer, size);
    return count < 0 ? -1 : count;
}

static int refuse_archive(struct archive *archive, const char *name, struct error *err)
{
    return error_set(err, EIO, "cannot read %s: %s", name,
                     archive_error_string(archive) ?: "it is damaged");
}

static int read_lines(struct archive *archive, const char *name, struct trace *trace,
                      struct error *err)
{
    autofclose FILE *stream =
        fopencookie(archive, "r", (cookie_io_functions_t){ .read = read_archive });
    if (!stream)
        return error_from_errno(err, "cannot read %s", name);
    char line[MAX_LINE_BYTES];
    for (unsigned number = 1; fgets(line, sizeof line, stream) && !ferror(stream); number++) {
        if (!strchr(line, '\n') && !feof(stream))
            return error_set(err, EINVAL, "%s:%u: this is not a line of ASCII or UTF-8 text", name,
                             number);
        if (take_line(trace, line, err) < 0)
            return error_prefix(err, "%s:%u", name, number);
    }
    return ferror(stream) ? refuse_archive(archive, name, err) : 0;
}

static void cleanup_archive(struct archive **archive)
{
    archive_read_free(*archive);
}

static int read_file(int fd, const char *name, struct trace *trace, struct error *err)
{
    cleanup_with(cleanup_archive) struct archive *archive = archive_read_new();
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    struct archive_entry *entry;
    int status = archive_read_open_fd(archive, fd, BLOCK_BYTES);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    if (status == ARCHIVE_EOF)
        return 0;
    return status == ARCHIVE_OK ? read_lines(archive, name, trace, err)
                                : refuse_archive(archive, name, err);
}

static int refuse_empty(const struct trace *trace, const char *name, struct error *err)
{
    g_autoptr(GString) counts = g_string_new("");
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (trace->flawed[flaw])
            g_string_append_printf(counts, "; %u with %s", trace->flawed[flaw], flaw_name(flaw));
    return error_set(err, EINVAL, "%s has no job that can be replayed%s", name, counts->str);
}

static int by_arrival(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;
    if (a->submit_ms != b->submit_ms)
        return a->submit_ms < b->submit_ms ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

int trace_read(const char *path, struct trace *trace, struct error *err)
{
    *trace = (struct trace){ .jobs = g_array_new(false, false, sizeof(struct trace_job)) };
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "stdin" : path;
    autoclose int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "cannot open %s", name);
    if (read_file(fd, name, trace, err) < 0)
        return -err->code;
    if (trace->jobs->len == 0)
        return refuse_empty(trace, name, err);
    g_array_sort(trace->jobs, by_arrival);
    return 0;
}

void trace_clear(struct trace *trace)
{
    g_clear_pointer(&trace->jobs, g_array_unref);
}
