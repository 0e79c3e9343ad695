#include "format/saved_text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"

#define MOST_CONVERTED_BYTES (1024 * MIB)
/* How much of a file is searched for the zero bytes that give away UTF-16 or UTF-32. Such text has
 * them from its first line on, and a file may be of many gigabytes. */
#define CHECKED_BYTES (4 * KIB)
#define REMEDY "save the file as UTF-8"

static size_t size_of(const struct saved_text *text)
{
    return (size_t)(text->end - text->start);
}

static void use_converted(struct saved_text *text)
{
    text->start = buffer_text(&text->converted);
    text->end = text->start + text->converted.size;
}

static bool has_utf16_mark(const struct saved_text *text)
{
    return size_of(text) >= 2 &&
           (memcmp(text->start, "\xff\xfe", 2) == 0 || memcmp(text->start, "\xfe\xff", 2) == 0);
}

/* iconv takes the order of the bytes from the mark. */
static int convert_utf16(struct saved_text *text, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_errno(err, "cannot convert from UTF-16");
    size_t left = size_of(text), room = 2 * left;
    char *in = (char *)text->start, *out = buffer_extend(&text->converted, room);
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    buffer_truncate(&text->converted, text->converted.size - room);
    use_converted(text);
    return left ? error_set(err, "line %zu: the UTF-16 is cut short or damaged; " REMEDY,
                            saved_text_line(text, text->end))
                : 0;
}

static void end_lines_in_lf(struct saved_text *text)
{
    struct buffer lines = {0};
    for (const char *at = text->start; at < text->end; at++)
        buffer_add_byte(&lines, *at == '\r' ? '\n' : (uint8_t)*at);
    buffer_free(&text->converted);
    text->converted = lines;
    use_converted(text);
}

static int normalise(struct saved_text *text, struct error *err)
{
    bool is_utf16 = has_utf16_mark(text);
    bool ends_in_cr =
        !memchr(text->start, '\n', size_of(text)) && memchr(text->start, '\r', size_of(text));
    if ((is_utf16 || ends_in_cr) && size_of(text) > MOST_CONVERTED_BYTES)
        return error_set(err, "it is too large to convert; save it as UTF-8, with LF or CRLF");
    if (is_utf16 && convert_utf16(text, err) < 0)
        return -1;
    if (ends_in_cr)
        end_lines_in_lf(text);
    while (size_of(text) >= 3 && memcmp(text->start, "\uFEFF", 3) == 0)
        text->start += 3;
    text->end -= size_of(text) && text->end[-1] == '\x1a'; /* the end of a file, to DOS */
    const char *zero =
        memchr(text->start, '\0', size_of(text) < CHECKED_BYTES ? size_of(text) : CHECKED_BYTES);
    return zero ? error_set(err,
                            "line %zu: it has a zero byte, so it is neither UTF-8 text nor UTF-16 "
                            "with a byte-order mark; " REMEDY,
                            saved_text_line(text, zero))
                : 0;
}

int saved_text_over(struct saved_text *text, const char *bytes, size_t size, struct error *err)
{
    *text = (struct saved_text){bytes, bytes + size};
    return normalise(text, err);
}

int saved_text_open(struct saved_text *text, const char *path, size_t limit_bytes,
                    struct error *err)
{
    *text = (struct saved_text){.start = ""};
    text->end = text->start;
    int fd = file_open(path, 0, err);
    struct stat status = {0};
    if (fd < 0)
        return -1;
    fstat(fd, &status);
    if ((size_t)status.st_size > limit_bytes) {
        close(fd);
        return error_set(err, "'%s' is larger than the limit of %s", path,
                         show_bytes((double)limit_bytes).text);
    }
    void *mapping =
        status.st_size ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    close(fd);
    if (mapping == MAP_FAILED)
        return error_errno(err, "cannot read '%s'", path);
    if (mapping)
        *text = (struct saved_text){mapping, (char *)mapping + status.st_size, mapping,
                                    (size_t)status.st_size};
    return normalise(text, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

int saved_text_check(const struct saved_text *text, const char *from, const char *until,
                     struct error *err)
{
    const char *stray = from + text_valid_size(from, (size_t)(until - from));
    return stray < until ? error_set(err, "line %zu: the byte 0x%02x is not UTF-8; " REMEDY,
                                     saved_text_line(text, stray), (uint8_t)*stray)
                         : 0;
}

void saved_text_shed(const struct saved_text *text)
{
    if (text->mapping)
        madvise(text->mapping, text->mapped_bytes, MADV_DONTNEED);
}

void saved_text_close(struct saved_text *text)
{
    if (text->mapping)
        munmap(text->mapping, text->mapped_bytes);
    buffer_free(&text->converted);
    *text = (struct saved_text){0};
}

size_t saved_text_line(const struct saved_text *text, const char *at)
{
    size_t line = 1;
    for (const char *rest = text->start; (rest = memchr(rest, '\n', (size_t)(at - rest))); rest++)
        line++;
    return line;
}
