#include "cli/slurm/listing.h"

#include <stdarg.h>
#include <string.h>

#include "cli/slurm/json.h"
#include "cli/slurm/size_text.h"

int option_needless(const char *value, void *field, struct error *err)
{
    return 0;
}

int option_json(const char *value, void *field, struct error *err)
{
    if (value && strcmp(value, JSON_FORMAT_VERSION) != 0)
        return error_set(err, ENOTSUP, "Sublet writes only the format " JSON_FORMAT_VERSION);
    return option_flag(value, field, err);
}

#define AT(field) offsetof(struct listing, field)

/* clang-format off */
const struct option_row listing_options[] = {
    { .name = "json", .value = "VERSION", .value_is_optional = true,
      .parse = option_json, .offset = AT(json),
      .help = "print JSON in place of the table" },
    { .name = "noconvert",
      .parse = option_noconvert,
      .help = "leave sizes in their base units, as in 2048M" },
    { .name = "verbose", .letter = 'v',
      .parse = option_flag, .offset = AT(verbose),
      .help = "also say on stderr what is being listed" },
    { .name = "clusters", .letter = 'M', .value = "NAMES", .variable = "SLURM_CLUSTERS",
      .parse = option_text, .offset = AT(clusters),
      .help = "this cluster's name, or all" },
    { .name = "local",
      .parse = option_needless,
      .help = "changes nothing, since there is one cluster" },
    { .name = "federation",
      .parse = option_needless,
      .help = "changes nothing, since there is one cluster" },
    { .name = "yaml", .lacking = "use --json, which YAML readers take too" },
    { 0 },
};
/* clang-format on */

void listing_remark(const struct listing *listing, const char *format, ...)
{
    if (!listing->verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}
