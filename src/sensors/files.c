#include "sensors/files.h"

#include <glob.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/sysroot.h"

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

file_list files_matching(const char *pattern, struct pool *strings)
{
    file_list paths = {0};
    glob_t found = {0};
    glob(path_of("%s%s", sysroot(), pattern).text, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        *array_push(&paths) = pool_add(strings, found.gl_pathv[i] + strlen(sysroot()));
    globfree(&found);
    array_sort(&paths, by_version);
    return paths;
}

bool files_exist(const char *directory, const char *name)
{
    return path_exists(path_of("%s%s", sysroot(), path_join(directory, name).text).text);
}

double files_number(const char *directory, const char *name)
{
    struct buffer text = {0};
    double number = sysroot_read(path_join(directory, name).text, &text)
                        ? number_after(buffer_text(&text), "")
                        : NAN;
    buffer_free(&text);
    return number;
}

const char *files_line(const char *directory, const char *name, struct pool *strings)
{
    struct buffer text = {0};
    const char *line = sysroot_read(path_join(directory, name).text, &text) && text.size
                           ? pool_add_bytes(strings, text.data, strcspn(text.data, "\n"))
                           : NULL;
    buffer_free(&text);
    return line;
}

double number_after(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    char *end = NULL;
    double number = at ? strtod(at += strlen(key), &end) : NAN;
    return end == at ? NAN : number;
}

void numbers_in_line(const char *line, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *end;
        numbers[i] = (double)strtoull(line, &end, 10);
        numbers[i] = end == line ? NAN : numbers[i];
        line = end;
    }
}
