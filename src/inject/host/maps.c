#include <fcntl.h>
#include <string.h>

#include "inject/host/host.h"

void maps_visit(char text[MAPS_LINE_BYTES],
                void (*visit)(void *context, const char *line, size_t length), void *context)
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t held = 0;
    for (long got; (got = raw_syscall(SYS_read, fd, text + held, MAPS_LINE_BYTES - held)) > 0;) {
        const char *line = text, *end = text + held + got;
        for (const char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1)
            visit(context, line, (size_t)(stop + 1 - line));
        held = (size_t)(end - line);
        memmove(text, line, held);
    }
    raw_syscall(SYS_close, fd);
}
