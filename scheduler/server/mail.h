/* Mail to users about their jobs, through the site's sendmail. */
#pragma once

#include "scheduler/server/server.h"

struct mailer *mailer_new(struct server *server);

/* Refuses an address that a mail program could take for anything but a mailbox. */
int mail_check_request(const JobRequest *request, struct error *err);

/* A sentence if the request asks for mail that this host cannot send, or NULL. */
const char *mail_warning(const struct site *site, const JobRequest *request);

/* Sends a message after the next commit, if the job asked to hear this news. */
void mail_announce(struct mailer *mailer, enum action_kind news, const JobInfo *job);
