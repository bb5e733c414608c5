#include "cli/sublet/local_cluster.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "cli/connection.h"
#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/memory.h"

#define LOCK_FILE "cluster.lock"
#define PORT_FILE "port"

enum {
    KEY_BYTES = 32,
    LOWEST_PORT = 10000,
    FIRST_UNPRIVILEGED_PORT = 1024,
    USUAL_FIRST_EPHEMERAL_PORT = 32768,
    PORT_TRIES = 100,
};

char *local_cluster_choose(const char *given)
{
    if (given)
        return xstrdup(given);
    if (geteuid() == 0 || *(getenv(CLUSTER_VARIABLE) ?: ""))
        return xstrdup(cluster_folder());
    const char *state = getenv("XDG_STATE_HOME");
    if (state && *state == '/')
        return xasprintf("%s/sublet", state);
    const struct passwd *user = getpwuid(geteuid());
    return xasprintf("%s/.local/state/sublet", getenv("HOME") ?: user ? user->pw_dir : "");
}

static int make_with_parents(const char *path, struct error *err)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        autofree char *part = xstrndup(path, (size_t)(end - path));
        if (mkdir(part, 0755) < 0 && errno != EEXIST)
            return error_from_errno(err, "cannot make the folder %s", part);
    }
    return 0;
}

/* Whoever can write in the folder chooses what its daemons read and overwrite. */
static int check_ownership(const struct local_cluster *cluster, struct error *err)
{
    struct stat status;
    if (fstat(cluster->dir_fd, &status) < 0)
        return error_from_errno(err, "cannot examine %s", cluster->path);
    if (status.st_uid != geteuid())
        return error_set(err, EPERM,
                         "%s belongs to another user (uid %u); run this as that user, or choose a "
                         "folder of your own with --dir",
                         cluster->path, status.st_uid);
    if (status.st_mode & S_ISVTX)
        return error_set(err, EPERM,
                         "%s is shared with other users; give the cluster a folder of its own, "
                         "such as --dir %s/sublet",
                         cluster->path, cluster->path);
    return 0;
}

static int open_locked(const char *path, bool create, struct local_cluster *cluster,
                       struct error *err)
{
    cluster->path = realpath(path, NULL);
    if (!cluster->path)
        return error_from_errno(err, "cannot find %s", path);
    cluster->dir_fd = folder_open(AT_FDCWD, cluster->path, err);
    if (cluster->dir_fd < 0 || check_ownership(cluster, err) < 0)
        return -err->code;
    if (create && fchmod(cluster->dir_fd, 0755) < 0)
        return error_from_errno(err, "cannot set the mode of %s", cluster->path);
    cluster->lock_fd = openat(cluster->dir_fd, LOCK_FILE,
                              O_RDWR | O_NOFOLLOW | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
    if (cluster->lock_fd < 0 || flock(cluster->lock_fd, LOCK_EX) < 0)
        return error_from_errno(err, "cannot lock %s", cluster->path);
    return 0;
}

static int make_key(int dir_fd, struct error *err)
{
    struct stat status;
    if (fstatat(dir_fd, KEY_FILE, &status, 0) == 0 && status.st_size > 0)
        return 0;
    unsigned char key[KEY_BYTES];
    if (getrandom(key, sizeof key, 0) != sizeof key)
        return error_from_errno(err, "cannot make a key");
    return file_write(dir_fd, KEY_FILE, 0600, key, sizeof key, err);
}

static int furnish(const struct local_cluster *cluster, struct error *err)
{
    static const struct {
        const char *name;
        mode_t mode;
    } folders[] = { { JOB_MOUNT_DIR, 0755 }, { LOG_DIR, 0700 }, { SPOOL_DIR, 0755 } };
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        autoclose int fd = folder_make(cluster->dir_fd, folders[i].name, folders[i].mode, err);
        if (fd < 0)
            return error_prefix(err, "%s", cluster->path);
    }
    return make_key(cluster->dir_fd, err);
}

int local_cluster_create(const char *path, struct local_cluster *out, struct error *err)
{
    struct local_cluster cluster = CLOSED_CLUSTER;
    if (make_with_parents(path, err) < 0 || open_locked(path, true, &cluster, err) < 0 ||
        furnish(&cluster, err) < 0) {
        local_cluster_close(&cluster);
        return -err->code;
    }
    *out = cluster;
    return 0;
}

int local_cluster_open(const char *path, struct local_cluster *out, struct error *err)
{
    struct local_cluster cluster = CLOSED_CLUSTER;
    if (open_locked(path, false, &cluster, err) < 0) {
        local_cluster_close(&cluster);
        return -err->code;
    }
    *out = cluster;
    return 0;
}

void local_cluster_close(struct local_cluster *cluster)
{
    free(cluster->path);
    cleanup_fd(&cluster->dir_fd);
    cleanup_fd(&cluster->lock_fd);
    *cluster = CLOSED_CLUSTER;
}

char *local_cluster_path(const struct local_cluster *cluster, const char *name)
{
    return xasprintf("%s/%s", cluster->path, name);
}

/* The port number that a file starts with, or 0. */
static uint16_t read_port(int dir_fd, const char *path)
{
    autofree char *text = NULL;
    struct error ignored;
    if (file_read(dir_fd, path, 64, &text, NULL, &ignored) < 0)
        return 0;
    unsigned long port = strtoul(text, NULL, 10);
    return port <= UINT16_MAX ? (uint16_t)port : 0;
}

static bool port_is_free(uint16_t port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int reuse = 1;
    autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
           bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

/* The scheduler has one, and the relay the next. */
static bool ports_are_free(uint16_t port)
{
    return port_is_free(port) && port_is_free((uint16_t)(port + 1));
}

/* An ephemeral port could be handed to any outgoing connection while the scheduler is down. */
static uint16_t random_port(void)
{
    uint32_t end = read_port(AT_FDCWD, "/proc/sys/net/ipv4/ip_local_port_range");
    if (end <= FIRST_UNPRIVILEGED_PORT + PORT_TRIES)
        end = USUAL_FIRST_EPHEMERAL_PORT;
    uint32_t first = end > LOWEST_PORT + PORT_TRIES ? LOWEST_PORT : FIRST_UNPRIVILEGED_PORT;
    return (uint16_t)(first + arc4random_uniform(end - first));
}

int local_cluster_port(const struct local_cluster *cluster, bool may_change, struct error *err)
{
    uint16_t port = read_port(cluster->dir_fd, PORT_FILE);
    if (port && (!may_change || ports_are_free(port)))
        return port;
    if (!may_change)
        return error_set(err, EINVAL, "%s/%s is lost or damaged; run \"sublet down\" first",
                         cluster->path, PORT_FILE);
    for (int i = 0; i < PORT_TRIES; i++) {
        port = random_port();
        if (!ports_are_free(port))
            continue;
        autofree char *text = xasprintf("%u\n", port);
        int result = file_write(cluster->dir_fd, PORT_FILE, 0644, text, strlen(text), err);
        return result < 0 ? result : port;
    }
    return error_from_errno(err, "cannot listen on 127.0.0.1; is the loopback interface up?");
}
