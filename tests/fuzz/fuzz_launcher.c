/* A command line, with a NUL after each word. */
#include "fuzz.h"

#include <string.h>

#include "job/launch/launch_line.h"

FUZZ(data, size)
{
    char *text = memcpy(memory_new(size + 1, 1), data, size);
    ARRAY(char *) words = {0};
    for (size_t at = 0; at < size || !words.count; at += strlen(text + at) + 1)
        *array_push(&words) = text + at;
    array_push(&words);
    struct launch_line line = {0};
    struct error err;
    if (launch_line_parse(&line, words.items, &err) == 0 && line.launcher) {
        free(launch_line_wrap(&line, (const char *[]){"firn", "rank", NULL}));
        free(launch_line_replace(&line, (const char *[]){"firn", NULL}));
    }
    launch_line_free(&line);
    array_free(&words);
    free(text);
    return 0;
}
