/* A keeper's link to its executor, of which there may be none or one after another. */
#pragma once

#include "common/memory.h"
#include "executor/keeper.pb-c.h"

struct executor_link {
    int fd;                   /* -1 while no executor is connected. */
    int listening_fd;         /* For the next executor. */
    ProtobufCBinaryData told; /* The last FromKeeper on this connection. */
};

void executor_link_accept(struct executor_link *link);

/* Returns NULL, and closes the connection, at its end. The caller frees the message. */
ToKeeper *executor_link_receive(struct executor_link *link);

/* Sends it only if it is news. */
void executor_link_tell(struct executor_link *link, const FromKeeper *state);
