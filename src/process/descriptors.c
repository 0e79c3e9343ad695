#include "process/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptors_plug_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void point_at_null(int fd)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0 && null != fd) {
        dup2(null, fd);
        close(null);
    }
}

static void close_above_standard(bool spare_ours)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(listing) && !(spare_ours && fcntl(fd, F_GETFD) > 0))
            close(fd);
    }
    closedir(listing);
}

void descriptors_release_inherited(void)
{
    point_at_null(STDIN_FILENO);
    point_at_null(STDOUT_FILENO);
    close_above_standard(true);
}

void descriptors_keep_only(int fd, int as)
{
    dup2(fd, as);
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (standard != as)
            point_at_null(standard);
    close_above_standard(false);
}

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
