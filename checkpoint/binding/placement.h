/* CRIU saves neither the CPUs that a thread is bound to nor its memory policy. */
#pragma once

#include "checkpoint/checkpoint.h"

/* Before the dump of a frozen job. The manifest owns its parts. */
int placement_note(const struct checkpoint_setup *setup, Manifest *manifest, struct error *err);

/* For a job that has been restored and has yet to run. */
int placement_renew(const struct checkpoint_setup *setup, const Manifest *manifest,
                    struct error *err);
