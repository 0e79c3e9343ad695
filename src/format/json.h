/* What jansson leaves to its user: text that is not UTF-8, numbers that are not finite, and
 * documents that lack a key. */
#ifndef FIRN_FORMAT_JSON_H
#define FIRN_FORMAT_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* NULL becomes null; stray bytes become U+FFFD. */
json_t *json_text(const char *text);
/* NaN and infinities become null. */
json_t *json_number(double value);
/* The nearest integer, or null. */
json_t *json_whole(double value);
/* Four digits, which are more than a picture shows. */
json_t *json_for_picture(double value);

/* These take over `value`. */
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_int(json_t *object, const char *key, int64_t value);
void json_put_number(json_t *object, const char *key, double value);
void json_put_bool(json_t *object, const char *key, bool value);
/* These return the new, empty container, which its parent owns. */
json_t *json_put_object(json_t *object, const char *key);
json_t *json_put_array(json_t *object, const char *key);
json_t *json_push_object(json_t *array);

/* A key that is missing or of another type reads as NULL, 0 or false. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);

/* Indented, with a final newline. */
void json_write(struct buffer *out, const json_t *document);
/* The same in ASCII, and with each real in the fewest digits that keep all its bits. */
void json_write_exact(struct buffer *out, const json_t *document);
/* Compact, and safe inside an HTML script element. */
void json_write_embedded(struct buffer *out, const json_t *document);
/* Appends bytes as one string, for a document that is too large to be a tree. */
void json_add_string(struct buffer *out, const char *bytes, size_t size);
/* The arguments are those of file_read. */
json_t *json_read_file(const char *path, int flags, size_t limit_bytes, struct error *err);
/* json_write and file_replace. It takes over the document. */
int json_replace_file(const char *path, json_t *document, struct error *err);

#endif
