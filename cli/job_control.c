#include "cli/job_control.h"

#include "cli/connection.h"
#include "common/message.h"

int job_control(ControlJobs control, const struct job_ids *ids, Reply **out, struct error *err)
{
    autofree JobSelector *selectors = xcalloc(ids->count, sizeof *selectors);
    autofree JobSelector **pointers = xcalloc(ids->count, sizeof(JobSelector *));
    for (size_t i = 0; i < ids->count; i++) {
        job_selector__init(&selectors[i]);
        selectors[i].id = ids->items[i].id;
        selectors[i].array_tasks = ids->items[i].tasks;
        pointers[i] = &selectors[i];
    }
    control.jobs = pointers;
    control.n_jobs = ids->count;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_CONTROL_JOBS;
    request.control_jobs = &control;

    automessage Reply *reply = NULL;
    int result = control.action == CONTROL_JOBS__ACTION__CHECKPOINT
                     ? scheduler_call_once(cluster_folder(), &request, &reply, err)
                     : scheduler_call(&request, &reply, err);
    if (result < 0)
        return result;
    for (size_t i = 0; i < reply->n_failures; i++)
        if (reply->failures[i]->selector >= ids->count)
            return error_set(err, EBADMSG, "the scheduler answered about some other job");
    *out = take_pointer(&reply);
    return 0;
}
