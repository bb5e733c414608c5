#include "fixtures.h"

#include "cli/job_dependencies.h"
#include "common/message.h"

int adopt_copy(const char *bytes, size_t size, struct script *script, struct error *err)
{
    return script_adopt("job.sh", memcpy(xcalloc(size + 1, 1), bytes, size), size, script, err);
}

char *printed(const struct table *table, const void *row)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    if (row)
        table_print_row(table, row, stream);
    else
        table_print_titles(table, stream);
    fclose(stream);
    return text;
}

void sample_job_init(struct sample_job *job, uint32_t id)
{
    static char *partitions[] = { "cpu" };
    *job =
        (struct sample_job){ JOB_INFO__INIT, SUBMISSION__INIT, JOB_REQUEST__INIT, JOB_STATUS__INIT,
                             SHARE__INIT,    { &job->share },  IMAGE_REF__INIT };
    job->info.submission = &job->submission;
    job->info.status = &job->status;
    job->submission.request = &job->request;
    job->submission.id = job->status.id = id;
    job->submission.user = job->submission.group = "jane";
    job->submission.partitions = partitions;
    job->submission.n_partitions = 1;
    job->request.name = "train";
    job->request.submit_host = "login";
    job->request.submit_dir = job->request.work_dir = "/home/jane";
    job->share.node = job->image.node = "n1";
    job->share.tasks = 1;
    job->share.cpus = 2;
    job->share.memory_mib = 1024;
}

void sample_job_start(struct sample_job *job, int64_t time)
{
    job->status.state = JOB_STATE__RUNNING;
    job->status.partition = "cpu";
    job->status.shares = job->shares;
    job->status.n_shares = 1;
    MESSAGE_SET(&job->status, start_time, time);
    MESSAGE_SET(&job->status, attempt_start, time);
}

void sample_job_park(struct sample_job *job, int64_t time)
{
    job->status.state = JOB_STATE__PENDING;
    job->status.image = &job->image;
    MESSAGE_SET(&job->status, run_ms, time - job->status.attempt_start);
    MESSAGE_SET(&job->status, checkpoints, 1);
    job->info.reason = "Resources";
}

void sample_job_depend(struct sample_job *job, const char *dependencies, const char *marks)
{
    static struct dependency_list list;
    static uint8_t bytes[16];
    struct error err;
    assert_int_equal(job_parse_dependencies(dependencies, &list, &err), 0);
    job->request.dependencies = list.items;
    job->request.n_dependencies = list.count;
    job->request.needs_one_dependency = list.needs_one;
    for (size_t i = 0; marks[i]; i++)
        bytes[i] = marks[i] == 'U'   ? DEPENDENCY_MARK__UNMET
                   : marks[i] == 'M' ? DEPENDENCY_MARK__MET
                                     : DEPENDENCY_MARK__NEVER;
    job->status.dependency_marks = (ProtobufCBinaryData){ strlen(marks), bytes };
}
