/* An image: a flat folder of files, and a manifest with their checksums. */
#pragma once

#include "checkpoint/image/page_ledger.h"
#include "checkpoint/manifest.pb-c.h"
#include "common/error.h"

#define MANIFEST_FILE "manifest"

/* Lists the folder's files in the manifest, which owns its parts, and saves it there. Everything in
 * the folder is durable afterwards; the folder's own name is for the caller to sync. Files that the
 * ledger has summed are not read. Here and below, the ledger may be NULL. */
int image_seal(int image_fd, Manifest *manifest, struct page_ledger *ledger, struct error *err);

/* Returns NULL if it is missing, damaged or from a later version. The caller frees it. */
Manifest *image_read_manifest(int image_fd, struct error *err);

/* Compares the files with the manifest; those that the ledger defers, only by their size. */
int image_verify(int image_fd, const Manifest *manifest, struct page_ledger *ledger,
                 struct error *err);

/* Compares the deferred files, once CRIU has read them. */
int image_verify_deferred(int image_fd, const Manifest *manifest, struct page_ledger *ledger,
                          struct error *err);

/* Opens one of its files for reading. Returns as openat() does. */
int image_open_file(int image_fd, const char *name);

uint64_t image_size(const Manifest *manifest);

/* The checksum of the rest of an open file. Returns 0 or a negative errno. */
int file_checksum(int fd, uint64_t *checksum);
