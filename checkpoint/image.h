/* An image: a flat folder of files, and a manifest with their checksums. */
#pragma once

#include "checkpoint/manifest.pb-c.h"
#include "common/error.h"

/* Lists the folder's files in the manifest, which owns its parts, and saves it there. Everything in
 * the folder is durable afterwards; the folder's own name is for the caller to sync. */
int image_seal(int image_fd, Manifest *manifest, struct error *err);

/* Returns NULL if it is missing, damaged or from a later version. The caller frees it. */
Manifest *image_read_manifest(int image_fd, struct error *err);

/* Reads every file, and compares it with the manifest. */
int image_verify(int image_fd, const Manifest *manifest, struct error *err);

uint64_t image_size(const Manifest *manifest);

/* The checksum of the rest of an open file. Returns 0 or a negative errno. */
int file_checksum(int fd, uint64_t *checksum);

/* Moves exactly this many bytes one way. Returns 0 or a negative errno. */
struct image_stream {
    int (*move)(void *context, void *data, size_t size);
    void *context;
};

int image_send(int image_fd, struct image_stream output, struct error *err);

/* Fills an empty folder with files that anybody who can reach it may read. Does not sync or verify.
 */
int image_receive(int image_fd, struct image_stream input, struct error *err);
