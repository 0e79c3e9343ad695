#include "format/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/unicode.h"
#include "format/number.h"

#define SIGNIFICANT_DIGITS JSON_REAL_PRECISION(12)

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    struct buffer valid = {0};
    text_add_utf8(&valid, text);
    json_t *string = json_string_nocheck(buffer_text(&valid));
    buffer_free(&valid);
    return string;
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
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            buffer_add_text(out, "\\u003c");
        else
            buffer_add(out, &text[i], 1);
    }
    return 0;
}

void json_write(struct buffer *out, const json_t *document)
{
    json_dump_callback(document, append, out, JSON_INDENT(2) | SIGNIFICANT_DIGITS);
    buffer_add_byte(out, '\n');
}

/* jansson writes \u00E9 where Python, whose output scripts may compare with, writes \u00e9. */
static void lower_escapes(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')); at += 2)
        for (int digit = 2; at[1] == 'u' && digit < 6; digit++)
            at[digit] = (char)tolower((unsigned char)at[digit]);
}

static void write_indented(struct buffer *out, json_t *value, int depth)
{
    size_t count = json_array_size(value) + json_object_size(value);
    if (json_is_real(value)) {
        buffer_add_text(out, number_shortest(json_real_value(value)).text);
        return;
    }
    if (!count) {
        size_t start = out->size;
        json_dump_callback(value, append, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        lower_escapes(out->data + start);
        return;
    }
    void *member = json_object_iter(value);
    buffer_add_byte(out, member ? '{' : '[');
    for (size_t i = 0; i < count; i++, member = json_object_iter_next(value, member)) {
        buffer_printf(out, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (member) {
            json_t *key = json_string_nocheck(json_object_iter_key(member));
            write_indented(out, key, 0);
            json_decref(key);
            buffer_add_text(out, ": ");
        }
        write_indented(out, member ? json_object_iter_value(member) : json_array_get(value, i),
                       depth + 1);
    }
    buffer_printf(out, "\n%*s%c", 2 * depth, "", json_is_object(value) ? '}' : ']');
}

void json_write_exact(struct buffer *out, const json_t *document)
{
    write_indented(out, (json_t *)document, 0);
    buffer_add_byte(out, '\n');
}

void json_write_embedded(struct buffer *out, const json_t *document)
{
    json_dump_callback(document, append_without_markup, out, JSON_COMPACT | SIGNIFICANT_DIGITS);
}

void json_add_string(struct buffer *out, const char *bytes, size_t size)
{
    struct buffer escaped = {0};
    for (const char *at = bytes; at < bytes + size; at++) {
        if ((unsigned char)*at < ' ')
            buffer_printf(&escaped, "\\u%04x", *at);
        else if (*at == '"' || *at == '\\')
            buffer_printf(&escaped, "\\%c", *at);
        else
            buffer_add(&escaped, at, 1);
    }
    buffer_add_byte(out, '"');
    text_add_utf8(out, buffer_text(&escaped));
    buffer_add_byte(out, '"');
    buffer_free(&escaped);
}

json_t *json_parse(const struct buffer *text, struct error *err)
{
    size_t skip = text_starts_with(buffer_text(text), "\uFEFF") ? sizeof "\uFEFF" - 1 : 0;
    json_error_t problem;
    json_t *document = json_loadb(buffer_text(text) + skip, text->size - skip, 0, &problem);
    if (!document)
        error_set(err, "line %d: %s", problem.line, problem.text);
    return document;
}
