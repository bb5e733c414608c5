/* What admins do to nodes. */
#include "common/hostlist.h"
#include "common/message.h"
#include "scheduler/core/dispatch.h"
#include "scheduler/core/job.h"

void core_restore_drain(struct core *core, unsigned node, Drain *drain)
{
    core->nodes[node].drain = drain;
}
