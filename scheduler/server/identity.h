/* Who a uid is, by the name service. Look-ups run on other threads, since one may take long. */
#pragma once

#include "scheduler/server/server.h"

struct user {
    Identity *identity;
    char *group;        /* The name of identity->gid. */
    char **group_names; /* Of all its groups; ends with NULL. */
};

/* The user is borrowed for the call, and NULL if the name service does not know the uid. */
typedef void user_callback(const struct user *user, void *argument);

struct directory *directory_new(struct event_base *loop);

/* The gid is the caller's own, which `sg` or `newgrp` may have changed. The callback comes on the
 * loop; at once if there is an answer from the last second. */
void directory_look_up(struct directory *directory, uid_t uid, gid_t gid, user_callback *callback,
                       void *argument);
