/* Some restores succeed and are wrong. These look for what CRIU would not notice. */
#pragma once

#include "checkpoint/checkpoint.h"

/* Refuses a frozen job that has a process outside its tree. Records in the manifest, which owns its
 * parts, the files that the job has open or mapped, and whether they tie it to this host. */
int examine_job(const struct checkpoint_setup *setup, Manifest *manifest, struct error *err);

/* Fails if one of those files has changed since. */
int examine_files_again(const Manifest *manifest, struct error *err);
