/* Gives the core its ticks: when it asks for one, and otherwise once a second. */
#pragma once

#include "scheduler/server/server.h"

struct ticker *ticker_new(struct server *server);

/* After each event, which may have brought the next one forward. */
void ticker_heed_core(struct ticker *ticker);
