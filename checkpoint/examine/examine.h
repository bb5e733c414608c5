/* Some restores succeed and are wrong. This looks for what CRIU would not notice. */
#pragma once

#include "checkpoint/checkpoint.h"

/* Refuses a frozen job that could not be resumed faithfully, with -EAGAIN if the cause may soon
 * pass. Records in the manifest, which owns its parts, what a restore must check or put right. */
int examine_job(const struct checkpoint_setup *setup, Manifest *manifest, struct kept_sockets *kept,
                struct error *err);
