#include "job/installed.h"

#include <unistd.h>

struct path own_path(void)
{
    struct path self = {""};
    return readlink("/proc/self/exe", self.text, sizeof self.text - 1) < 0 ? path_of("firn") : self;
}

struct path installed_directory(void)
{
    struct path beside = path_parent(own_path().text);
    struct path installed = path_join(path_parent(beside.text).text, "lib/firn");
    return path_exists(path_join(beside.text, FILE_AGENT).text) ? beside : installed;
}

struct path installed_path(const char *name)
{
    return path_join(installed_directory().text, name);
}
