/* Making a set of victims cheaper, by asking placement whom the job can do without. */
#pragma once

#include "scheduler/core/lineup.h"

/* Spares, dearest first, each taken suspect without which the job still fits, perhaps spread in
 * another way. Returns false, and spares nobody, if it does not fit to begin with. */
bool spare_needless(struct lineup *lineup);

/* Replaces the taken suspects, with which the job fits, by a cheaper set if it finds one. That has
 * no needless member. Among a dozen suspects it finds the cheapest, unless they span dozens of
 * nodes each; among a few dozen it makes a short search, and among more none. */
void seek_cheaper(struct lineup *lineup);

/* Returns the struct suspects that are taken, dearest first. The caller unrefs it. */
GPtrArray *taken_suspects(const struct lineup *lineup);
