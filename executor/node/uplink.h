/* The link to the scheduler. It is made again for as long as it takes, while jobs run on. */
#pragma once

#include <openssl/ssl.h>

#include "common/daemon/tcp.h"
#include "executor/node/node.h"

struct uplink *uplink_new(struct node *node, struct tcp_address scheduler, SSL_CTX *tls);

/* While the link is down these are dropped; all that still matters is said again after the Welcome.
 */
void uplink_report_started(struct uplink *uplink, const AttemptId *id);
void uplink_report_ended(struct uplink *uplink, const AttemptEnd *end);
void uplink_report_finding(struct uplink *uplink, const AttemptId *id, const Finding *finding);
