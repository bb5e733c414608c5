#include "cli/submit.h"

#include <sys/random.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "cli/context.h"
#include "common/message.h"
#include "common/units.h"

enum {
    TOKEN_BYTES = 16,
    HIGHEST_EXIT_CODE = 255
};

/* Gives the Submit its token and its script. Returns NULL on failure. */
static Reply *send_submit(Submit submit, const struct script *script, struct error *err)
{
    uint8_t token[TOKEN_BYTES];
    if (getrandom(token, sizeof token, 0) != sizeof token) {
        error_from_errno(err, "cannot get random bytes");
        return NULL;
    }
    submit.token = (ProtobufCBinaryData){ .len = sizeof token, .data = token };
    submit.script = (ProtobufCBinaryData){ .len = script->size, .data = (uint8_t *)script->bytes };
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_SUBMIT;
    request.submit = &submit;
    Reply *reply = NULL;
    if (scheduler_call(&request, &reply, err) < 0)
        return NULL;
    if (reply->warning)
        command_hint("%s", reply->warning);
    return reply;
}

int submit_job(struct job_options *job, const struct script *script, const struct words *arguments,
               uint32_t *id, struct error *err)
{
    automessage JobContext *context = NULL;
    if (context_build(job->export_list, arguments, &context, err) < 0)
        return -err->code;
    autowords struct words variables = { 0 };
    job_options_variables(job, &variables);
    context_set_variables(context, &variables);

    Submit submit = SUBMIT__INIT;
    submit.request = &job->request;
    submit.context = context;
    automessage Reply *reply = send_submit(submit, script, err);
    if (!reply)
        return -err->code;
    *id = reply->job_id;
    return 0;
}

static void print_forecast(const JobInfo *job)
{
    const Submission *submission = job->submission;
    fprintf(stderr, "%s: Job %u ", program_invocation_short_name, submission->id);
    if (!job->has_expected_start) {
        fputs("would be accepted, but its start time cannot be estimated", stderr);
        if (job->reason)
            fprintf(stderr, " (%s)", job->reason);
        fputc('\n', stderr);
        return;
    }
    fprintf(stderr, "to start at %s using %u processors", format_instant(job->expected_start).text,
            job->cpus);
    if (job->expected_nodes)
        fprintf(stderr, " on nodes %s", job->expected_nodes);
    autofree char *partitions = join_with_commas(submission->partitions, submission->n_partitions);
    fprintf(stderr, " in partition %s\n", job->obstacle ? job->obstacle->partition : partitions);
}

int submit_test(const JobRequest *request, const struct script *script, bool quiet,
                struct error *err)
{
    JobRequest tried = script ? *request : job_request_interactive(request);
    JobContext context = JOB_CONTEXT__INIT;
    Submit submit = SUBMIT__INIT;
    submit.request = &tried;
    submit.context = &context;
    MESSAGE_SET(&submit, is_test, true);
    automessage Reply *reply = send_submit(submit, script ?: &(struct script){ 0 }, err);
    if (!reply)
        return error_prefix(err, "allocation failure");
    if (reply->n_jobs != 1)
        return error_set(err, EBADMSG, "the scheduler did not describe the job");
    if (!quiet)
        print_forecast(reply->jobs[0]);
    return 0;
}

int await_job(uint32_t id, struct error *err)
{
    AwaitJob await = AWAIT_JOB__INIT;
    await.id = id;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_AWAIT_JOB;
    request.await_job = &await;

    automessage Reply *reply = NULL;
    if (scheduler_call(&request, &reply, err) < 0)
        return error_prefix(err, "cannot wait for job %u", id);
    return reply->exit_code < HIGHEST_EXIT_CODE ? (int)reply->exit_code : HIGHEST_EXIT_CODE;
}
