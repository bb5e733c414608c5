#include "executor/keeper/executor_link.h"

#include <string.h>
#include <sys/socket.h>

#include "common/message.h"

void executor_link_accept(struct executor_link *link)
{
    cleanup_fd(&link->fd);
    link->fd = accept4(link->listening_fd, NULL, NULL, SOCK_CLOEXEC);
    link->told.len = 0;
}

ToKeeper *executor_link_receive(struct executor_link *link)
{
    ToKeeper *message = message_receive(link->fd, &to_keeper__descriptor);
    if (!message)
        cleanup_fd(&link->fd);
    return message;
}

void executor_link_tell(struct executor_link *link, const FromKeeper *state)
{
    ProtobufCBinaryData before = link->told;
    autofree uint8_t *old_data = before.data;
    link->told = message_pack(state);
    if (link->fd >= 0 &&
        (before.len != link->told.len || memcmp(before.data, link->told.data, before.len) != 0))
        message_send(link->fd, state);
}
