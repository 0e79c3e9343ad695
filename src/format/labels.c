#include "format/labels.h"

#include <string.h>

#include "base/unicode.h"

void labels_add(struct buffer *labels, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    struct buffer valid = {0};
    text_add_utf8(&valid, value);
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (const char *at = valid.data; *at; at++) {
        if (strchr("\\\"\n", *at))
            buffer_add_byte(labels, '\\');
        buffer_add(labels, *at == '\n' ? "n" : at, 1);
    }
    buffer_add_byte(labels, '"');
    buffer_free(&valid);
}

bool labels_next(const char **rest, struct buffer *name, struct buffer *value)
{
    const char *at = strstr(*rest, "=\"");
    if (!at)
        return false;
    buffer_truncate(name, 0);
    buffer_truncate(value, 0);
    buffer_add(name, *rest, (size_t)(at - *rest));
    for (at += 2; *at && *at != '"'; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        buffer_add(value, escaped && *at == 'n' ? "\n" : at, 1);
    }
    if (!*at)
        return false;
    *rest = at + 1 + (at[1] == ',');
    return true;
}

const char *labels_find(const char *labels, const char *wanted, struct pool *strings)
{
    struct buffer name = {0}, value = {0};
    const char *found = NULL;
    while (!found && labels_next(&labels, &name, &value))
        if (strcmp(buffer_text(&name), wanted) == 0)
            found = pool_add(strings, buffer_text(&value));
    buffer_free(&name);
    buffer_free(&value);
    return found;
}
