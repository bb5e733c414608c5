#include "scheduler/server/identity.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>

#include "common/clock.h"
#include "common/daemon/process.h"
#include "common/message.h"

enum {
    FRESH_MS = 1000,
    LOOKUP_THREADS = 8
};

struct directory {
    struct event_base *loop;
    GThreadPool *threads;
    GHashTable *entries; /* By their key. */
};

struct question {
    user_callback *callback;
    void *argument;
};

struct entry {
    uint64_t key; /* The uid above the gid. */
    struct directory *directory;
    struct user user; /* A thread has it while there are questions. */
    int64_t fresh_until;
    GArray *questions;
};

static char *group_name(gid_t gid)
{
    for (size_t size = 4096;; size *= 4) {
        autofree char *buffer = xreallocarray(NULL, size, 1);
        struct group entry, *found = NULL;
        if (getgrgid_r(gid, &entry, buffer, size, &found) != ERANGE)
            return found ? xstrdup(found->gr_name) : xasprintf("%u", gid);
    }
}

static struct user read_user(uid_t uid, gid_t gid)
{
    char buffer[16384];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
    if (!found)
        return (struct user){ 0 };

    autofree gid_t *groups = xreallocarray(NULL, NGROUPS_MAX, sizeof *groups);
    int count = NGROUPS_MAX;
    getgrouplist(found->pw_name, found->pw_gid, groups, &count);
    Identity identity = IDENTITY__INIT;
    identity.uid = uid;
    identity.gid = gid;
    identity.groups = groups;
    identity.n_groups = (size_t)MIN(count, NGROUPS_MAX);
    identity.name = found->pw_name;
    identity.home = found->pw_dir;
    identity.shell = *found->pw_shell ? found->pw_shell : "/bin/sh";

    struct user user = { message_copy(&identity), group_name(gid),
                         xcalloc(identity.n_groups + 2, sizeof(char *)) };
    for (size_t i = 0; i < identity.n_groups; i++)
        user.group_names[i] = group_name(groups[i]);
    user.group_names[identity.n_groups] = xstrdup(user.group);
    return user;
}

static void answer(const struct entry *entry, struct question question)
{
    question.callback(entry->user.identity ? &entry->user : NULL, question.argument);
}

static void on_looked_up(evutil_socket_t fd, short events, void *argument)
{
    struct entry *entry = argument;
    entry->fresh_until = steady_clock_ms() + FRESH_MS;
    g_autoptr(GArray) questions = take_pointer(&entry->questions);
    for (unsigned i = 0; i < questions->len; i++)
        answer(entry, g_array_index(questions, struct question, i));
}

static void look_up_on_thread(void *argument, void *unused)
{
    struct entry *entry = argument;
    message_free(entry->user.identity);
    free(entry->user.group);
    g_strfreev(entry->user.group_names);
    entry->user = read_user((uid_t)(entry->key >> 32), (gid_t)entry->key);
    daemon_loop_post(entry->directory->loop, on_looked_up, entry);
}

struct directory *directory_new(struct event_base *loop)
{
    struct directory *directory = xcalloc(1, sizeof *directory);
    *directory = (struct directory){
        .loop = loop,
        .threads = g_thread_pool_new(look_up_on_thread, NULL, LOOKUP_THREADS, true, NULL),
        .entries = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    return directory;
}

void directory_look_up(struct directory *directory, uid_t uid, gid_t gid, user_callback *callback,
                       void *argument)
{
    uint64_t key = (uint64_t)uid << 32 | gid;
    struct entry *entry = g_hash_table_lookup(directory->entries, &key);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        *entry = (struct entry){ .key = key, .directory = directory };
        g_hash_table_insert(directory->entries, &entry->key, entry);
    }
    struct question question = { callback, argument };
    if (!entry->questions && steady_clock_ms() < entry->fresh_until) {
        answer(entry, question);
        return;
    }
    if (!entry->questions) {
        entry->questions = g_array_new(false, false, sizeof question);
        g_thread_pool_push(directory->threads, entry, NULL);
    }
    g_array_append_val(entry->questions, question);
}
