#include "common/cluster_dir.h"

#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/memory.h"

/* Going through the folder's descriptor escapes the 108 bytes that an address may have. */
static struct sockaddr_un address_at(int dir_fd, const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir_fd, name);
    return address;
}

int socket_connect_at(int dir_fd, const char *name)
{
    struct sockaddr_un address = address_at(dir_fd, name);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -errno;
    return take_fd(&fd);
}

int socket_listen_at(int dir_fd, const char *name)
{
    struct sockaddr_un address = address_at(dir_fd, name);
    unlinkat(dir_fd, name, 0);
    autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        fchmodat(dir_fd, name, 0666, 0) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(&fd);
}

char *installation_prefix(void)
{
    autofree char *program = realpath("/proc/self/exe", NULL);
    char *folder = dirname(program);
    if (strcmp(strrchr(folder, '/') ?: "", "/sublet") == 0)
        folder = dirname(folder);
    return xstrdup(dirname(folder));
}

char *helper_program(const char *name)
{
    autofree char *prefix = installation_prefix();
    return xasprintf("%s/libexec/sublet/%s", prefix, name);
}
