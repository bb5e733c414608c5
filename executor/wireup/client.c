#include "executor/wireup/wireup.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "common/job_environment.h"
#include "common/memory.h"
#include "executor/wireup/names.h"

/* A restored job binds its listener again, perhaps on another host. Among 16 million addresses it
 * will not find its own taken. 127.0.* is left to the host's services, and 127.255.* has the
 * broadcast address. */
static struct in_addr loopback_address(uint32_t chance)
{
    return (struct in_addr){ htonl(0x7f010000 + chance % 0xfe0000) };
}

int wireup_listen(struct error *err)
{
    uint32_t chance;
    if (getrandom(&chance, sizeof chance, 0) < 0)
        return error_from_errno(err, "cannot choose an address for MPI");
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = loopback_address(chance) };
    autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return error_from_errno(err, "cannot listen on loopback for MPI");
    return take_fd(&fd);
}

static void name_pmix_server(const WireupStart *step, int listener_fd)
{
    /* A client takes the first of these that it knows, and speaks that version of the protocol. */
    static const char *const variables[] = {
        "PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3",
        "PMIX_SERVER_URI21", "PMIX_SERVER_URI2",
    };
    struct sockaddr_in address = { 0 };
    getsockname(listener_fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    char host[INET_ADDRSTRLEN];
    inet_ntop(AF_INET, &address.sin_addr, host, sizeof host);
    autofree char *uri = xasprintf(SERVER_NAMESPACE ".%u;tcp4://%s:%u", step->job, step->layout->id,
                                   step->node, host, ntohs(address.sin_port));
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        environment_set(variables[i], uri);
    environment_set("PMIX_VERSION", NULL); /* It would describe some other server. */
}

void wireup_enter(const WireupStart *step, unsigned task, int listener_fd, int pmi_fd)
{
    uint32_t rank = step->layout->nodes[step->node]->ranks[task];
    fcntl(pmi_fd, F_SETFD, 0);
    environment_set_number("PMI_FD", (uint64_t)pmi_fd);
    environment_set_number("PMI_RANK", rank);
    environment_set_number("PMI_SIZE", step->layout->tasks);

    autofree char *namespace = xasprintf(STEP_NAMESPACE, step->job, step->layout->id);
    environment_set("PMIX_NAMESPACE", namespace);
    environment_set_number("PMIX_RANK", rank);
    environment_set("PMIX_HOSTNAME", step->hosts[step->node]);
    environment_set("PMIX_SECURITY_MODE", SECURITY_MODULE);
    environment_set("PMIX_GDS_MODULE", STORAGE_MODULE);
    environment_set("PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
    environment_set("PMIX_SERVER_TMPDIR", step->scratch);
    environment_set("PMIX_SYSTEM_TMPDIR", step->scratch);
    name_pmix_server(step, listener_fd);
}
