#include "checkpoint/image/inheritance.h"

#include <inttypes.h>
#include <string.h>

#include "checkpoint/criu_files.h"
#include "common/message.h"

enum {
    STATUS_ANONYMOUS_PRIVATE = 1 << 9,
    SMALLEST_BYTES = 1 << 20 /* Smaller mappings are left to CRIU. */
};

struct member {
    uint32_t pid;
    struct member *parent;
    CriuAddressSpace *space; /* NULL for a zombie. */
    bool has_children, is_changed;
};

/* A process's /proc/PID/smaps, which is opened when first needed and read in ascending order. */
struct survey {
    uint32_t pid;
    FILE *lines;
};

static bool counts_some(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 && strtoull(line + strlen(key), NULL, 10) > 0;
}

/* True if in doubt. */
static bool may_share_pages(struct survey *survey, uint64_t start)
{
    autofree char *path = xasprintf("/proc/%u/smaps", survey->pid);
    autofree char *heading = xasprintf("%08" PRIx64 "-", start);
    autofree char *line = NULL;
    survey->lines = survey->lines ?: fopen(path, "re");
    bool is_found = false;
    for (size_t size = 0; survey->lines && getline(&line, &size, survey->lines) > 0;) {
        is_found = is_found || strncmp(line, heading, strlen(heading)) == 0;
        if (is_found && (counts_some(line, "Shared_Clean:") || counts_some(line, "Shared_Dirty:") ||
                         counts_some(line, "Swap:")))
            return true;
        if (is_found && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
            return false;
    }
    return true;
}

/* The index of the first mapping that starts there or later. */
static size_t find_place(const CriuAddressSpace *space, uint64_t address)
{
    size_t low = 0, high = space->n_mappings;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings[middle]->start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_same(const CriuAddressSpace *space, const CriuMapping *mapping)
{
    size_t place = find_place(space, mapping->start);
    return place < space->n_mappings && space->mappings[place]->start == mapping->start &&
           space->mappings[place]->end == mapping->end;
}

static void add_empty_mapping(struct member *member, uint64_t address)
{
    CriuAddressSpace *space = member->space;
    CriuMapping empty = CRIU_MAPPING__INIT;
    empty.start = empty.end = address;
    empty.fd = -1;
    if (has_same(space, &empty))
        return;
    size_t place = find_place(space, address);
    space->mappings = xreallocarray(space->mappings, space->n_mappings + 1, sizeof(CriuMapping *));
    memmove(space->mappings + place + 1, space->mappings + place,
            (space->n_mappings++ - place) * sizeof(CriuMapping *));
    space->mappings[place] = message_copy(&empty);
    member->is_changed = true;
}

/* The search walks both lists in turn, and compares only the first of the child's mappings that
 * starts after the parent's last. So one just below the parent's leads it to the right pair, and
 * one at the very start of the child's hides that, though from the child's own children too. */
static void guide_child(struct member *child)
{
    struct survey survey = { .pid = child->pid };
    for (size_t i = 0; i < child->space->n_mappings; i++) {
        const CriuMapping *mapping = child->space->mappings[i];
        if (!(mapping->status & STATUS_ANONYMOUS_PRIVATE) ||
            mapping->end - mapping->start < SMALLEST_BYTES ||
            !has_same(child->parent->space, mapping))
            continue;
        if (may_share_pages(&survey, mapping->start)) {
            add_empty_mapping(child->parent, mapping->start - 1);
        } else if (!child->has_children) {
            add_empty_mapping(child, mapping->start);
            i++;
        }
    }
    cleanup_stream(&survey.lines);
}

/* CRIU lists parents before their children. */
static struct member *read_family(int image_fd, size_t *count)
{
    autofree struct criu_process *processes = criu_files_read_processes(image_fd, count);
    struct member *family = xcalloc(*count + 1, sizeof *family);
    for (size_t i = 0; i < *count; i++) {
        family[i].pid = processes[i].pid;
        family[i].space = criu_files_read_address_space(image_fd, processes[i].pid);
        for (size_t j = 0; j < i; j++)
            if (family[j].pid == processes[i].parent_pid) {
                family[i].parent = &family[j];
                family[j].has_children = true;
            }
    }
    return family;
}

int inheritance_guide(int image_fd, struct error *err)
{
    size_t count = 0;
    autofree struct member *family = read_family(image_fd, &count);
    for (size_t i = 0; i < count; i++)
        if (family[i].space && family[i].parent && family[i].parent->space)
            guide_child(&family[i]);
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        if (result == 0 && family[i].is_changed)
            result =
                criu_files_replace_address_space(image_fd, family[i].pid, family[i].space, err);
        message_free(family[i].space);
    }
    return result;
}
