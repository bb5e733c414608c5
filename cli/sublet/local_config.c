#include "cli/sublet/local_config.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "cli/sublet/helper.h"
#include "common/cluster_dir.h"
#include "common/file.h"
#include "common/memory.h"

#define INCLUDE "Include "
#define LOADED_FILE "loaded.conf"

enum {
    DEFAULT_NODES = 4,
    MAX_CONFIG_BYTES = 64 << 20
};

int local_config_check(const char *path, struct error *err)
{
    autofree char *scheduler = helper_program(SCHEDULER_PROGRAM);
    const char *argv[] = { scheduler, "--config", path, "--check", NULL };
    int result = helper_run(argv, err);
    if (result == -ECANCELED)
        return error_set(err, EINVAL, "nothing was started, as %s is not a valid configuration",
                         path);
    return result;
}

static uint64_t machine_cpus(void)
{
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0)
        return (uint64_t)CPU_COUNT(&usable);
    return (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

static char *generate(const struct sublet_options *options)
{
    uint64_t memory_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() >> 20;
    return xasprintf("NodeName=n[1-%" PRIu64 "] CPUs=%" PRIu64 " RealMemory=%" PRIu64 "\n"
                     "PartitionName=default_cpu Nodes=ALL Default=YES\n",
                     options->nodes ?: DEFAULT_NODES, options->cpus ?: machine_cpus(), memory_mib);
}

/* The text followed by that of the file that it includes, so that an edit of either shows. */
static char *with_included(const char *text)
{
    if (strncmp(text, INCLUDE, strlen(INCLUDE)) != 0)
        return xstrdup(text);
    const char *start = text + strlen(INCLUDE);
    autofree char *path = xstrndup(start, strcspn(start, "\n"));
    autofree char *included = NULL;
    struct error left_to_the_scheduler;
    file_read(AT_FDCWD, path, MAX_CONFIG_BYTES, &included, NULL, &left_to_the_scheduler);
    return xasprintf("%s%s", text, included ?: "");
}

int local_config_remember(const struct local_cluster *cluster, struct error *err)
{
    autofree char *text = NULL;
    if (file_read(cluster->dir_fd, CONFIG_FILE, MAX_CONFIG_BYTES, &text, NULL, err) < 0)
        return -err->code;
    autofree char *loaded = with_included(text);
    return file_write(cluster->dir_fd, LOADED_FILE, 0600, loaded, strlen(loaded), err);
}

static int check_unchanged(const struct local_cluster *cluster, const char *text, struct error *err)
{
    autofree char *loaded = NULL;
    if (file_read(cluster->dir_fd, LOADED_FILE, 2 * MAX_CONFIG_BYTES, &loaded, NULL, err) < 0)
        return -err->code;
    autofree char *wanted = with_included(text);
    if (strcmp(loaded, wanted) != 0)
        return error_set(err, EBUSY,
                         "the cluster in %s is running with another configuration; run \"sublet "
                         "down --dir %s\" first",
                         cluster->path, cluster->path);
    return 0;
}

/* What sublet.conf is to hold. The caller frees *out. */
static int compose(const struct local_cluster *cluster, const struct sublet_options *options,
                   char **out, struct error *err)
{
    if (!options->config) {
        *out = generate(options);
        return 0;
    }
    autofree char *path = realpath(options->config, NULL);
    if (!path)
        return error_from_errno(err, "cannot find %s", options->config);
    autofree char *own_path = local_cluster_path(cluster, CONFIG_FILE);
    if (strcmp(path, own_path) == 0)
        return file_read(AT_FDCWD, path, MAX_CONFIG_BYTES, out, NULL, err);
    if (strpbrk(path, "\n\r#\"\\*?[") || strstr(path, "%c"))
        return error_set(err, EINVAL, "%s cannot be named in an Include line; rename it", path);
    *out = xasprintf(INCLUDE "%s\n", path);
    return 0;
}

int local_config_install(const struct local_cluster *cluster, const struct sublet_options *options,
                         bool scheduler_alive, struct error *err)
{
    autofree char *path = local_cluster_path(cluster, CONFIG_FILE);
    if (!options->config && !options->nodes && !options->cpus && access(path, F_OK) == 0)
        return scheduler_alive ? 0 : local_config_check(path, err);

    autofree char *text = NULL;
    if (compose(cluster, options, &text, err) < 0)
        return -err->code;
    if (scheduler_alive)
        return check_unchanged(cluster, text, err);
    return file_write(cluster->dir_fd, CONFIG_FILE, 0644, text, strlen(text), err);
}
