#include "cli/slurm/batch_script.h"

#include <fcntl.h>
#include <string.h>

#include "cli/connection.h"
#include "cli/job_ids.h"
#include "common/file.h"
#include "common/message.h"

int write_batch_script(const struct words *names, struct record *record, struct error *err)
{
    autoids struct job_ids ids = { 0 };
    if (names->count > 0 && option_job_ids(names->items[0], &ids, err) < 0)
        return -err->code;
    if (ids.count != 1 || names->count > 2)
        return error_set(err, EINVAL, "write batch_script takes one job id, and perhaps a file");
    ReadScript read = READ_SCRIPT__INIT;
    read.id = ids.items[0].id;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_READ_SCRIPT;
    request.read_script = &read;
    automessage Reply *reply = NULL;
    if (scheduler_call(&request, &reply, err) < 0)
        return error_prefix(err, "job %u", read.id);

    autofree char *path =
        names->count > 1 ? xstrdup(names->items[1]) : xasprintf("slurm-%u.sh", read.id);
    if (strcmp(path, "-") == 0) {
        fwrite(reply->script.data, 1, reply->script.len, record->stream);
        return 0;
    }
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || fd_write_all(fd, reply->script.data, reply->script.len) < 0)
        return error_from_errno(err, "cannot write %s", path);
    if (!record->is_quiet)
        fprintf(record->stream, "batch script for job %u written to %s\n", read.id, path);
    return 0;
}
