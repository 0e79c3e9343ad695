/* The small files of /sys and /proc, under the root of base/sysroot.h. */
#ifndef FIRN_SENSORS_FILES_H
#define FIRN_SENSORS_FILES_H

#include <stdbool.h>

#include "base/array.h"
#include "base/pool.h"

typedef ARRAY(const char *) file_list;

/* The paths that match a shell pattern, in natural order. The caller frees the array. */
file_list files_matching(const char *pattern, struct pool *strings);
bool files_exist(const char *directory, const char *name);
/* The number that the file begins with, or NaN. */
double files_number(const char *directory, const char *name);
/* Its first line, or NULL. */
const char *files_line(const char *directory, const char *name, struct pool *strings);
/* The number after the first `key` in the text, or NaN. */
double number_after(const char *text, const char *key);
/* The first `count` whole numbers. Those that the line lacks are NaN. */
void numbers_in_line(const char *line, double *numbers, size_t count);

#endif
