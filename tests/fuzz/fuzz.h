/* What the fuzz targets share. */
#ifndef FIRN_TESTS_FUZZ_FUZZ_H
#define FIRN_TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/output.h"

#define FUZZ(data, size)                                          \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)

static inline struct buffer borrowed(const uint8_t *data, size_t size)
{
    return (struct buffer){.data = (char *)data, .size = size};
}

/* Under the working directory, which is the build's. */
static inline struct path scratch_file(const char *name, const uint8_t *data, size_t size)
{
    struct path path = path_of("scratch/%d/%s", getpid(), name);
    struct buffer content = borrowed(data, size);
    struct error err;
    unlink(path.text); /* replacing a file makes ext4 write it out */
    if (directory_create(path_parent(path.text).text, &err) < 0 ||
        file_replace(path.text, &content, &err) < 0)
        abort();
    return path;
}

#endif
