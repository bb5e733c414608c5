#include "executor/wireup/outlet.h"

#include <string.h>

void outlet_contribute(const struct outlet *outlet, const char *tag, Exchange exchange)
{
    exchange.tag = (ProtobufCBinaryData){ .len = strlen(tag), .data = (uint8_t *)tag };
    FromAgent message = FROM_AGENT__INIT;
    message.kind_case = FROM_AGENT__KIND_CONTRIBUTION;
    message.contribution = &exchange;
    outlet->send(outlet->owner, &message);
}

void outlet_abort(const struct outlet *outlet, uint32_t rank, int exit_code, const char *message)
{
    Abort notice = ABORT__INIT;
    notice.rank = rank;
    notice.exit_code = exit_code;
    notice.message = (char *)message;
    FromAgent envelope = FROM_AGENT__INIT;
    envelope.kind_case = FROM_AGENT__KIND_ABORT;
    envelope.abort = &notice;
    outlet->send(outlet->owner, &envelope);
}

void outlet_fail(const struct outlet *outlet, const char *sentence)
{
    FromAgent message = FROM_AGENT__INIT;
    message.kind_case = FROM_AGENT__KIND_ERROR;
    message.error = (char *)sentence;
    outlet->send(outlet->owner, &message);
}
