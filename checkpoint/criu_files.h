/* The few of CRIU's own files that Sublet looks into. Results are the caller's to free, and NULL or
 * 0 if the file is missing or not understood. */
#pragma once

#include "checkpoint/criu_files.pb-c.h"
#include "common/error.h"

struct criu_process {
    uint32_t pid, parent_pid;
};

struct criu_process *criu_files_read_processes(int image_fd, size_t *count);

/* The N of the pages-N.img that holds the process's private memory. */
uint32_t criu_files_read_pages_number(int image_fd, uint32_t pid);

CriuAddressSpace *criu_files_read_address_space(int image_fd, uint32_t pid);
int criu_files_replace_address_space(int image_fd, uint32_t pid, const CriuAddressSpace *space,
                                     struct error *err);
