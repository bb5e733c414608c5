#include "cli/slurm/sbatch_explain.h"

#include <string.h>

#include "cli/job_idle.h"
#include "cli/job_summary.h"
#include "common/text.h"

/* The options of all sources, in the order in which they are applied. */
struct uses {
    const struct option_use **items;
    size_t count;
};

static void add_uses(struct uses *uses, const struct arguments *source)
{
    uses->items = xreallocarray(uses->items, uses->count + source->count + 1, sizeof(void *));
    for (size_t i = 0; i < source->count; i++)
        if (strcmp(source->uses[i].row->name, "explain") != 0)
            uses->items[uses->count++] = &source->uses[i];
}

static const char *origin_of(const struct option_use *use)
{
    return use->origin ?: "the command line";
}

static bool are_opposites(const char *name, const char *other)
{
    return strncmp(name, "no-", strlen("no-")) == 0 && strcmp(name + strlen("no-"), other) == 0;
}

static bool replaces(const struct option_row *later, const struct option_row *row)
{
    autowords struct words rivals = { 0 };
    words_split(&rivals, later->rival ?: "");
    if (later == row)
        return strcmp(row->name, "mail-type") != 0; /* Its events add up. */
    return words_contain(&rivals, row->name) || are_opposites(later->name, row->name) ||
           are_opposites(row->name, later->name);
}

/* Why the use counts for nothing, or NULL. The caller frees it. */
static char *why_idle(const struct uses *uses, size_t index)
{
    const struct option_row *row = uses->items[index]->row;
    if (option_idle_reason(row))
        return xasprintf("has no effect, because %s", option_idle_reason(row));
    for (size_t i = uses->count - 1; i > index; i--)
        if (replaces(uses->items[i]->row, row))
            return xasprintf("gives way to --%s from %s", uses->items[i]->row->name,
                             origin_of(uses->items[i]));
    return NULL;
}

static void print_section(const char *title, const struct words *lines)
{
    if (lines->count > 0)
        printf("\n%s:\n", title);
    for (size_t i = 0; i < lines->count; i++) {
        autofree char *printable = text_printable(lines->items[i]);
        printf("  %s\n", printable);
    }
}

void sbatch_explain(const char *script_name, const JobRequest *request,
                    const struct directives *directives, const struct invocation *invocation,
                    const char *refusal)
{
    struct uses uses = { 0 };
    add_uses(&uses, &directives->options);
    add_uses(&uses, &invocation->environment);
    add_uses(&uses, &invocation->line);
    autowords struct words in_force = { 0 };
    autowords struct words idle = { 0 };
    for (size_t i = 0; i < uses.count; i++) {
        const struct option_use *use = uses.items[i];
        autofree char *why = why_idle(&uses, i);
        words_take(why ? &idle : &in_force,
                   xasprintf("%s: --%s%s%s%s%s", origin_of(use), use->row->name,
                             use->value ? "=" : "", use->value ?: "", why ? " " : "", why ?: ""));
    }
    free(uses.items);

    autofree char *name = text_printable(script_name);
    printf("%s asks for:\n", name);
    job_summary_print(stdout, request);
    print_section("Options in force", &in_force);
    print_section("Options that count for nothing", &idle);
    print_section("Lines that are not read", &directives->ignored);
    print_section("Lines that are commented out", &directives->disabled);
    print_section("It would be refused", &(struct words){ (char **)&refusal, refusal != NULL });
}
