#include "cli/slurm/size_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Powers of 1024. */
enum unit {
    BYTES,
    KIB,
    MIB,
    LARGEST_UNIT = 5
};

static const char letters[] = "KMGTP";

static unsigned chosen_unit; /* BYTES if there is none. */
static bool keeps_base_units;

int option_units(const char *value, void *field, struct error *err)
{
    const char *letter = *value ? strchr(letters, toupper((unsigned char)*value)) : NULL;
    if (!letter || (value[1] && strcasecmp(value + 1, "B") != 0))
        return error_set(err, EINVAL, "Invalid unit type \"%s\"; give K, M, G, T or P", value);
    chosen_unit = KIB + (unsigned)(letter - letters);
    return 0;
}

int option_noconvert(const char *value, void *field, struct error *err)
{
    keeps_base_units = true;
    return 0;
}

static double bytes_in(unsigned unit)
{
    return (double)(UINT64_C(1) << 10 * unit);
}

/* With two decimals, unless it is whole. */
static struct unit_text in_unit(double bytes, unsigned unit)
{
    struct unit_text out = { "0" };
    double count = bytes / bytes_in(unit);
    const char *letter = unit ? &letters[unit - KIB] : "";
    if (count > 0 && count < (double)INT64_MAX && count == (double)(int64_t)count)
        snprintf(out.text, sizeof out.text, "%" PRId64 "%.1s", (int64_t)count, letter);
    else if (count > 0)
        snprintf(out.text, sizeof out.text, "%.2f%.1s", count, letter);
    return out;
}

/* The largest in which it is a whole number, or a half more. */
static unsigned exact_unit(uint64_t mib)
{
    unsigned unit = MIB;
    for (; unit < LARGEST_UNIT && mib >= 1024 && mib % 512 == 0; mib /= 1024)
        unit++;
    return unit;
}

struct unit_text size_text_exact(uint64_t mib)
{
    return in_unit((double)mib * bytes_in(MIB), exact_unit(mib));
}

struct unit_text size_text_of_request(uint64_t mib)
{
    return in_unit((double)mib * bytes_in(MIB), chosen_unit
                                                    ?: keeps_base_units ? MIB
                                                                        : exact_unit(mib));
}

struct unit_text size_text_of_peak(uint64_t bytes)
{
    uint64_t whole_kib = (bytes + 1023) / 1024;
    return in_unit((double)whole_kib * 1024, chosen_unit ?: keeps_base_units ? BYTES : KIB);
}

struct unit_text size_text_of_traffic(uint64_t bytes)
{
    struct unit_text out;
    if (chosen_unit || bytes == 0)
        return in_unit((double)bytes, chosen_unit);
    snprintf(out.text, sizeof out.text, "%.2fM", (double)bytes / bytes_in(MIB));
    return out;
}
