#include "job/installed.h"

#include <fcntl.h>
#include <stdlib.h>

#include "process/child.h"

struct path own_path(void)
{
    struct path self = link_target(AT_FDCWD, "/proc/self/exe");
    return self.text[0] ? self : path_of("firn");
}

static struct path directory_for(const char *program)
{
    struct path beside = path_parent(program);
    struct path installed = path_join(path_parent(beside.text).text, "lib/firn");
    return path_exists(path_join(beside.text, FILE_AGENT).text) ? beside : installed;
}

/* A launcher may run a copy of the program alone. The firn in PATH is then the likely source. */
struct path installed_directory(void)
{
    struct path own = directory_for(own_path().text), in_path, real;
    struct error ignored;
    if (path_exists(own.text) || command_find("firn", &in_path, &ignored) != 0 ||
        !realpath(in_path.text, real.text))
        return own;
    return directory_for(real.text);
}

struct path installed_path(const char *name)
{
    return path_join(installed_directory().text, name);
}
