/* The accounts and QOS that are open to a user, which sacctmgr prints. */
#include "partitions/accounts.h"
#include "partitions/policy.h"
#include "scheduler/server/clients.h"

/* The caller frees the array, whose names are the site's. */
static GPtrArray *open_accounts(const struct site *site, const DescribeUser *user,
                                const char *const *groups)
{
    g_autoptr(GPtrArray) own = accounts_of(site, user->name, groups);
    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < own->len; i++)
        g_ptr_array_add(names, ((const struct account *)own->pdata[i])->name);
    if (own->len == 0)
        g_ptr_array_add(names, site->accounts[0].name);
    return names;
}

/* Likewise. */
static GPtrArray *open_qoses(const struct site *site, const DescribeUser *user,
                             const char *const *groups)
{
    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < site->qos_count; i++) {
        const struct qos *qos;
        struct error err;
        if (qos_choose(site, site->qoses[i].name, user->uid, user->name, groups, &qos, &err) == 0)
            g_ptr_array_add(names, qos->name);
    }
    return names;
}

void serve_describe_user(struct client *client)
{
    const struct site *site = client->server->site;
    const DescribeUser *user = client->request->describe_user;
    g_autofree const char **groups = g_new0(const char *, user->n_groups + 1);
    for (size_t i = 0; i < user->n_groups; i++)
        groups[i] = user->groups[i];
    g_autoptr(GPtrArray) accounts = open_accounts(site, user, groups);
    g_autoptr(GPtrArray) qoses = open_qoses(site, user, groups);

    UserInfo info = USER_INFO__INIT;
    info.cluster = site->cluster_name;
    info.accounts = (char **)accounts->pdata;
    info.n_accounts = accounts->len;
    info.qos = (char **)qoses->pdata;
    info.n_qos = qoses->len;
    Reply reply = REPLY__INIT;
    reply.user = &info;
    client_reply(client, &reply);
}
