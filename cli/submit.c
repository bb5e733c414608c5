#include "cli/submit.h"

#include <sys/random.h>

#include "cli/command.h"
#include "cli/connection.h"
#include "cli/context.h"
#include "common/message.h"

enum {
    TOKEN_BYTES = 16,
    HIGHEST_EXIT_CODE = 255
};

int submit_job(struct job_options *job, const struct script *script, const struct words *arguments,
               uint32_t *id, struct error *err)
{
    automessage JobContext *context = NULL;
    if (context_build(job->export_list, arguments, &context, err) < 0)
        return -err->code;
    autowords struct words variables = { 0 };
    job_options_variables(job, &variables);
    context_set_variables(context, &variables);
    uint8_t token[TOKEN_BYTES];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        return error_from_errno(err, "cannot get random bytes");

    Submit submit = SUBMIT__INIT;
    submit.token = (ProtobufCBinaryData){ .len = sizeof token, .data = token };
    submit.request = &job->request;
    submit.script = (ProtobufCBinaryData){ .len = script->size, .data = (uint8_t *)script->bytes };
    submit.context = context;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_SUBMIT;
    request.submit = &submit;

    automessage Reply *reply = NULL;
    if (scheduler_call(&request, &reply, err) < 0)
        return -err->code;
    if (reply->warning)
        command_hint("%s", reply->warning);
    *id = reply->job_id;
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
