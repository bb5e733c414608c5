/* The step's PMIx server, which Open MPI needs. libpmix allows a process only one. */
#pragma once

#include "executor/wireup/mailbox.h"
#include "executor/wireup/roster.h"

struct pmix_host {
    const WireupStart *step;
    int listener_fd;
    struct mailbox *mailbox; /* By which libpmix's thread reaches the other two. */
    struct roster *roster;
    const struct outlet *outlet;
};

/* Call it once. Borrows *host. */
int pmix_host_start(const struct pmix_host *host, struct error *err);

/* Removes the files that ranks have left in its care, such as those in /dev/shm. */
void pmix_host_stop(void);
