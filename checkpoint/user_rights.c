#include "checkpoint/user_rights.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "common/memory.h"

static int switch_ids(const Identity *user)
{
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setgroups(user->n_groups, user->groups) < 0 ||
        setresgid(user->gid, user->gid, user->gid) < 0 ||
        setresuid(user->uid, user->uid, user->uid) < 0)
        return -1;
    return prctl(PR_SET_KEEPCAPS, 0);
}

static int keep_only(const int *capabilities, size_t count)
{
    cap_t kept = cap_init();
    static const cap_flag_t sets[] = { CAP_PERMITTED, CAP_EFFECTIVE, CAP_INHERITABLE };
    for (size_t i = 0; count && i < ARRAY_LENGTH(sets); i++)
        cap_set_flag(kept, sets[i], (int)count, capabilities, CAP_SET);
    int result = cap_set_proc(kept);
    cap_free(kept);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = cap_set_ambient(capabilities[i], CAP_SET);
    return result;
}

int user_rights_assume(const Identity *user, const int *capabilities, size_t count,
                       struct error *err)
{
    if ((geteuid() == 0 && switch_ids(user) < 0) ||
        (user->uid != 0 && keep_only(capabilities, count) < 0))
        return error_from_errno(err, "cannot become user %s", user->name);
    if (getuid() != user->uid || geteuid() != user->uid || (user->uid != 0 && setuid(0) == 0))
        return error_set(err, EPERM, "cannot become user %s", user->name);
    return 0;
}
