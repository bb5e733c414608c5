#include "checkpoint/image/pages.h"

#include <fcntl.h>

#include "checkpoint/criu.h"
#include "checkpoint/criu_files.h"
#include "checkpoint/image/disk_stream.h"
#include "common/file.h"
#include "common/memory.h"

enum {
    BYTES_PER_PAGE_TABLE_BYTE = 512,
    /* A quarter of the room that a restore has beside the job. */
    SPARE_PAGE_TABLE_BYTES = 32 << 20
};

struct page_ledger *pages_open_ledger(struct error *err)
{
    return criu_share_memory(PAGE_LEDGER_FD_VARIABLE, sizeof(struct page_ledger), err);
}

int pages_failure(const struct page_ledger *ledger)
{
    for (unsigned i = 0; i < ledger->length; i++)
        if (ledger->rows[i].failure)
            return ledger->rows[i].failure;
    return 0;
}

void pages_defer_large(struct page_ledger *ledger, const Manifest *manifest)
{
    for (size_t i = 0; i < manifest->n_files; i++) {
        const ImageFile *file = manifest->files[i];
        struct page_row *row =
            file->size < DISK_STREAM_BYTES ? NULL : page_ledger_row(ledger, file->name);
        if (row)
            row->is_deferred = true;
    }
}

static const ImageFile *find_pages(int image_fd, const Manifest *manifest, uint32_t pid)
{
    uint32_t number = criu_files_read_pages_number(image_fd, pid);
    for (size_t i = 0; number && i < manifest->n_files; i++)
        if (criu_file_number(manifest->files[i]->name, "pages-") == number)
            return manifest->files[i];
    return NULL;
}

/* There, address space that is only reserved would count as memory while it is premapped. */
static bool forbids_overcommit(void)
{
    struct error ignored;
    autofree char *mode = NULL;
    return file_read(AT_FDCWD, "/proc/sys/vm/overcommit_memory", 16, &mode, NULL, &ignored) == 0 &&
           *mode == '2';
}

/* Children are forked once their parent's memory is premapped, so for a while each has a copy of
 * its page tables, for which the job's limit may leave no room. */
void pages_choose_premapped(struct page_ledger *ledger, int image_fd, const Manifest *manifest)
{
    if (ledger->length == 0 || forbids_overcommit())
        return;
    size_t count = 0;
    autofree struct criu_process *processes = criu_files_read_processes(image_fd, &count);
    uint64_t spare = SPARE_PAGE_TABLE_BYTES;
    for (size_t i = 0; i < count; i++) {
        const ImageFile *file = find_pages(image_fd, manifest, processes[i].pid);
        struct page_row *row = file ? page_ledger_row(ledger, file->name) : NULL;
        if (!row || !row->is_deferred)
            continue;
        uint64_t copies = 0;
        for (size_t j = 0; j < count; j++)
            if (processes[j].parent_pid == processes[i].pid)
                copies += file->size / BYTES_PER_PAGE_TABLE_BYTE;
        if (copies <= spare) {
            spare -= copies;
            row->premapped_pid = (int)processes[i].pid;
        }
    }
}
