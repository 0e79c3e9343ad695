#include "format/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/number.h"

#define SIGNIFICANT_DIGITS JSON_REAL_PRECISION(12)

static json_t *string_of(const char *bytes, size_t size)
{
    if (text_valid_size(bytes, size) == size)
        return json_stringn_nocheck(size ? bytes : "", size);
    struct buffer valid = {0};
    text_add_utf8_bytes(&valid, bytes, size);
    json_t *string = json_stringn_nocheck(valid.data, valid.size);
    buffer_free(&valid);
    return string;
}

json_t *json_text(const char *text)
{
    return text ? string_of(text, strlen(text)) : json_null();
}

json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_whole(double value)
{
    return fabs(value) < 0x1p62 ? json_integer(llround(value)) : json_null();
}

json_t *json_for_picture(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.4g", value);
    value = strtod(text, NULL);
    return value == floor(value) ? json_whole(value) : json_number(value);
}

void json_put(json_t *object, const char *key, json_t *value)
{
    struct buffer valid = {0};
    text_add_utf8(&valid, key);
    json_object_set_new_nocheck(object, buffer_text(&valid), value);
    buffer_free(&valid);
}

void json_push(json_t *array, json_t *value)
{
    json_array_append_new(array, value);
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_text(text));
}

void json_put_int(json_t *object, const char *key, int64_t value)
{
    json_put(object, key, json_integer(value));
}

void json_put_number(json_t *object, const char *key, double value)
{
    json_put(object, key, json_number(value));
}

void json_put_bool(json_t *object, const char *key, bool value)
{
    json_put(object, key, json_boolean(value));
}

json_t *json_put_object(json_t *object, const char *key)
{
    json_t *child = json_object();
    json_put(object, key, child);
    return child;
}

json_t *json_put_array(json_t *object, const char *key)
{
    json_t *child = json_array();
    json_put(object, key, child);
    return child;
}

json_t *json_push_object(json_t *array)
{
    json_push(array, json_object());
    return json_array_get(array, json_array_size(array) - 1);
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static int append(const char *text, size_t size, void *out)
{
    buffer_add(out, text, size);
    return 0;
}

/* In JSON, '<' occurs only inside strings, where its escape means the same. */
static int append_without_markup(const char *text, size_t size, void *out)
{
    for (const char *bracket; (bracket = memchr(text, '<', size)); text = bracket + 1) {
        buffer_add(out, text, (size_t)(bracket - text));
        buffer_add_text(out, "\\u003c");
        size -= (size_t)(bracket + 1 - text);
    }
    buffer_add(out, text, size);
    return 0;
}

void json_write(struct buffer *out, const json_t *document)
{
    json_dump_callback(document, append, out, JSON_INDENT(2) | SIGNIFICANT_DIGITS);
    buffer_add_byte(out, '\n');
}

/* Of the string, the number or the single other character that starts here. */
static size_t token_size(const char *token)
{
    if (*token != '"')
        return strchr("-0123456789", *token) ? strspn(token, "+-.0123456789e") : 1;
    size_t size = 1;
    while (token[size] != '"')
        size += token[size] == '\\' ? 2 : 1;
    return size + 1;
}

/* Debian's jansson is exact only with 17 digits, in which 0.1 is 0.10000000000000001. */
void json_write_exact(struct buffer *out, const json_t *document)
{
    struct buffer text = {0};
    json_dump_callback(document, append, &text,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(17));
    for (const char *token = buffer_text(&text), *end; *token; token = end) {
        end = token + token_size(token);
        if (*token != '"' && memchr(token, '.', (size_t)(end - token)))
            buffer_add_text(out, number_shortest(strtod(token, NULL)).text);
        else
            buffer_add(out, token, (size_t)(end - token));
    }
    buffer_add_byte(out, '\n');
    buffer_free(&text);
}

void json_write_embedded(struct buffer *out, const json_t *document)
{
    json_dump_callback(document, append_without_markup, out, JSON_COMPACT | SIGNIFICANT_DIGITS);
}

void json_add_string(struct buffer *out, const char *bytes, size_t size)
{
    json_t *string = string_of(bytes, size);
    json_dump_callback(string, append, out, JSON_ENCODE_ANY);
    json_decref(string);
}

static json_t *parse(const struct buffer *text, struct error *err)
{
    const char *start = text_after_bom(buffer_text(text)), *end = buffer_text(text) + text->size;
    json_error_t problem;
    json_t *document = json_loadb(start, (size_t)(end - start), 0, &problem);
    if (!document)
        error_set(err, "line %d: %s", problem.line, problem.text);
    return document;
}

json_t *json_read_file(const char *path, int flags, size_t limit_bytes, struct error *err)
{
    struct buffer text = {0};
    json_t *document = NULL;
    if (file_read(path, flags, limit_bytes, &text, err) == 0 && !(document = parse(&text, err)))
        error_wrap(err, "cannot read '%s'", path);
    buffer_free(&text);
    return document;
}

int json_replace_file(const char *path, json_t *document, struct error *err)
{
    struct buffer text = {0};
    json_write(&text, document);
    json_decref(document);
    int result = file_replace(path, &text, err);
    buffer_free(&text);
    return result;
}
