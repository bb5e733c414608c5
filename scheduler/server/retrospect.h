/* The ids of the jobs that a listing of a history may want, gathered a slice at a time. */
#pragma once

#include "scheduler/server/server.h"

struct retrospect;

typedef bool user_test(const ListJobs *query, uint32_t uid);

/* Borrows the server and the query. */
struct retrospect *retrospect_new(const struct server *server, const ListJobs *query,
                                  user_test *wants_user);
void retrospect_free(struct retrospect *retrospect);

/* Works for about a millisecond at most. Returns whether it has them all. */
bool retrospect_gather(struct retrospect *retrospect);

/* Once it has: the lowest above `after`, or 0. Jobs that have come since it began are included. */
uint32_t retrospect_next(const struct retrospect *retrospect, uint32_t after);
