/* flood COUNT PARTITION NODES CPUS: submits so many separate jobs of varied shapes, for a partition
 * of that many nodes with that many CPUs each, and 2000 MiB for each CPU. sbatch would take most of
 * an hour for a million. */
#include <sys/random.h>

#include "cli/connection.h"
#include "common/cluster_dir.h"
#include "common/message.h"
#include "common/wire/client.pb-c.h"
#include "workload.h"

enum {
    CONNECTIONS = 256 /* Their submissions share commits. */
};

static void fail(const char *why)
{
    fprintf(stderr, "flood: %s\n", why);
    exit(1);
}

static void send_job(int fd, const struct workload *workload, char *partition, uint32_t nodes)
{
    static uint8_t script[] = "#!/bin/sh\ntrue\n";
    uint8_t token[16];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        fail("no random bytes");
    struct draft draft;
    workload_next(workload, nodes, &draft);
    draft.request.partitions = &partition;
    draft.request.n_partitions = 1;
    JobContext context = JOB_CONTEXT__INIT;
    Submit submit = SUBMIT__INIT;
    submit.token = (ProtobufCBinaryData){ sizeof token, token };
    submit.script = (ProtobufCBinaryData){ sizeof script - 1, script };
    submit.request = &draft.request;
    submit.context = &context;
    Request request = REQUEST__INIT;
    request.kind_case = REQUEST__KIND_SUBMIT;
    request.submit = &submit;
    if (message_send(fd, &request) < 0)
        fail("lost the scheduler");
}

int main(int argc, char **argv)
{
    if (argc != 5)
        fail("usage: flood COUNT PARTITION NODES CPUS");
    g_autoptr(GRand) dice = g_rand_new_with_seed((uint32_t)getuid());
    struct workload workload = { dice, (uint32_t)strtoul(argv[4], NULL, 10), 2000, false };
    int fds[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++)
        if ((fds[i] = cluster_connect(SCHEDULER_SOCKET)) < 0)
            fail("cannot reach the scheduler");
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= CONNECTIONS) {
        for (int i = 0; i < MIN(left, CONNECTIONS); i++)
            send_job(fds[i], &workload, argv[2], (uint32_t)strtoul(argv[3], NULL, 10));
        for (int i = 0; i < MIN(left, CONNECTIONS); i++) {
            automessage Reply *reply = message_receive(fds[i], &reply__descriptor);
            if (!reply || reply->error)
                fail(reply ? reply->error : "lost the scheduler");
        }
    }
    return 0;
}
