/* What the reports of an attempt's parts add up to, in status->outcome. The first node's word
 * counts, unless it may only show what the failure of another did to the script. That holds in
 * whichever order they report, since a node that has crashed is heard from last. */
#pragma once

#include "scheduler/core/model.h"

/* Both come before the share is marked as ended, and change nothing that is indexed. */
void outcome_weigh_script(struct job *job, const AttemptEnd *end);
bool outcome_weigh_other(struct job *job, const AttemptEnd *end); /* Returns whether it changed. */

/* Whether the job then waits again and has lost nothing. */
bool outcome_keeps_image(AttemptEnd__Outcome outcome);
