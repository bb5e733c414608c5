#include "checkpoint/binding/memory_policy.h"

#include <linux/mempolicy.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/message.h"

enum {
    WEIGHTED_INTERLEAVE = 6 /* Headers from before Linux 6.9 lack it. */
};

/* Such as "7f2c0000 prefer (many)=static:0-1 anon=3 N1=3". The nodes that it shows are those in
 * effect, whether they were given as static or as relative ones. */
MemoryPolicy *memory_policy_parse(const char *line)
{
    static const struct {
        const char *name;
        uint32_t mode;
    } modes[] = {
        { " bind", MPOL_BIND },
        { " prefer (many)", MPOL_PREFERRED_MANY },
        { " prefer", MPOL_PREFERRED },
        { " interleave", MPOL_INTERLEAVE },
        { " weighted interleave", WEIGHTED_INTERLEAVE },
        { " local", MPOL_LOCAL },
    };
    const char *text = line + strcspn(line, " ");
    for (size_t i = 0; i < ARRAY_LENGTH(modes); i++) {
        if (strncmp(text, modes[i].name, strlen(modes[i].name)) != 0)
            continue;
        text += strlen(modes[i].name);
        autofree char *rest = xstrndup(text, strcspn(text, " \n"));
        char *colon = strchr(rest, ':');
        MemoryPolicy policy = MEMORY_POLICY__INIT;
        policy.mode = modes[i].mode | (strstr(rest, "balancing") ? MPOL_F_NUMA_BALANCING : 0);
        policy.nodes = colon ? colon + 1 : "";
        return message_copy(&policy);
    }
    return NULL;
}

/* A mapping without a policy shows the thread's, and the lowest is the program's own code. A short
 * read spares the kernel from counting the pages of the others. */
MemoryPolicy *memory_policy_of_thread(int tid)
{
    autofree char *path = xasprintf("/proc/%d/numa_maps", tid);
    autofclose FILE *lines = fopen(path, "re");
    char buffer[64], line[128];
    if (!lines || setvbuf(lines, buffer, _IOFBF, sizeof buffer) != 0 ||
        !fgets(line, sizeof line, lines))
        return NULL;
    return memory_policy_parse(line);
}

struct id_set memory_nodes_allowed(void)
{
    struct id_set nodes = { 0 };
    syscall(SYS_get_mempolicy, NULL, nodes.words, (unsigned long)ID_LIMIT, NULL,
            MPOL_F_MEMS_ALLOWED);
    return nodes;
}
