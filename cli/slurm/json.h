/* --json: documents and values in the shapes of Slurm 24.11. Keys for what Sublet lacks are left
 * out. A function that takes a json_t as a value takes its reference too. */
#pragma once

#include <jansson.h>

#include "cli/table.h"
#include "cli/words.h"

#define JSON_FORMAT_VERSION "v0.0.42"

/* A document is a list under one key. Its items are printed as they come. */
struct json_document {
    size_t count;
};

struct json_document json_document_begin(const char *key);
void json_document_add(struct json_document *document, json_t *item);
void json_document_end(const struct json_document *document, const char *cluster);

/* A path such as "time/limit" makes the objects on its way. */
void json_put(json_t *object, const char *path, json_t *value);
void json_put_count(json_t *object, const char *path, uint64_t count);

/* NULL gives "". Bytes that are no UTF-8 become U+FFFD. */
void json_put_text(json_t *object, const char *path, const char *text);
void json_put_field(json_t *object, const char *path, field_text *text, const void *row);

json_t *json_of_text(const char *text);
json_t *json_of_texts(char *const *texts, size_t count);
json_t *json_of_flags(const char *flags); /* "IDLE+DRAIN" as a list. */
json_t *json_of_hosts(const char *host_list);

/* Objects with "set", "infinite" and "number". */
json_t *json_of_number(uint64_t number);
json_t *json_of_optional(bool is_set, uint64_t number);
json_t *json_of_limit(uint64_t limit); /* Infinite for 0. */
json_t *json_of_instant(int64_t unix_ms);
json_t *json_of_time_limit(uint32_t seconds); /* In minutes. */

json_t *json_of_wait_status(int status, bool has_ended);
