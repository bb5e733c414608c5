/* Which memory a child is to share with its parent again after a restore.
 *
 * CRIU has a child inherit each mapping that its parent has at the same addresses, and then
 * compares it page by page. That is slow where nothing is shared any more. And its search overlooks
 * a mapping if the child has one of its own just below, as is usual; each child then gets a full
 * copy, and the job may no longer fit its limit. Empty mappings, which CRIU does not restore, steer
 * that search. */
#pragma once

#include "common/error.h"

/* Adds them to an image that CRIU has written, while its processes are still alive. */
int inheritance_guide(int image_fd, struct error *err);
