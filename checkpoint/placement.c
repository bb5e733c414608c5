#include "checkpoint/placement.h"

int placement_note(const struct checkpoint_setup *setup, Manifest *manifest, struct error *err)
{
    return 0;
}

int placement_renew(const struct checkpoint_setup *setup, const Manifest *manifest,
                    struct error *err)
{
    return 0;
}
