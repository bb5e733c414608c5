#include "common/job_state.h"

#include <sys/wait.h>

#include "common/hostlist.h"
#include "common/memory.h"

const char *job_state_name(JobState state)
{
    if (state == JOB_STATE__FROZEN)
        return "PENDING";
    int shown = state == JOB_STATE__DISPLACED ? JOB_STATE__RUNNING : (int)state;
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&job_state__descriptor, shown);
    return value ? value->name : "FAILED";
}

int64_t job_elapsed_ms(const JobStatus *status, int64_t now)
{
    int64_t until = status->attempt_start;
    if (status->state == JOB_STATE__RUNNING || status->state == JOB_STATE__COMPLETING)
        until = now;
    else if (status->state == JOB_STATE__DISPLACED || status->state == JOB_STATE__FROZEN)
        until = status->preempt_time;
    return status->run_ms + (until > status->attempt_start ? until - status->attempt_start : 0);
}

uint32_t job_exit_code(const JobStatus *status)
{
    int wait_status = status->wait_status;
    int code = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    return code == 0 && status->state != JOB_STATE__COMPLETED ? 1 : (uint32_t)code;
}

char *job_node_list(const JobStatus *status)
{
    autofree const char **names = xcalloc(status->n_shares, sizeof *names);
    for (size_t i = 0; i < status->n_shares; i++)
        names[i] = status->shares[i]->node;
    return hostlist_compress(names, status->n_shares);
}
