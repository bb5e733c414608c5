/* Gives users the scripts of their jobs back. */
#include "common/message.h"
#include "scheduler/server/clients.h"

void serve_read_script(struct client *client)
{
    struct error err;
    const Submission *submission =
        client_own_submission(client, client->request->read_script->id, &err);
    Reply reply = REPLY__INIT;
    automessage JobContext *context =
        submission ? store_read_payload(client->server->store, submission->id, &reply.script)
                   : NULL;
    autofree uint8_t *script = reply.script.data;
    reply.has_script = reply.script.len > 0;
    if (submission && !reply.has_script)
        error_set(&err, ENOENT, "%s",
                  context ? "it is interactive, and has no script"
                          : "it has ended, and its script is no longer kept");
    if (reply.has_script)
        client_reply(client, &reply);
    else
        client_refuse(client, &err);
}
