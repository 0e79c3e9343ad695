#include "job/mpi_adapter.h"

#include <dlfcn.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "job/installed.h"
#include "process/child.h"
#include "process/helper.h"
#include "run/pivot.h"
#include "symbols/binary.h"
#include "wire/mpi_stats.h"

enum {
    COMPILING_MS = 30000
};

/* The soname of the MPI library that a file links to itself, or "". */
static struct path mpi_needed_by(const char *path)
{
    struct error ignored;
    struct binary *binary = binary_open(path, &ignored);
    const char *soname = binary ? binary_needed(binary, MPI_LIBRARIES) : NULL;
    struct path result = path_of("%s", soname ? path_base(soname) : "");
    binary_close(binary);
    return result;
}

static void add_identity(struct buffer *key, const char *path)
{
    struct path real = {""};
    struct stat status = {0};
    if (realpath(path, real.text))
        stat(real.text, &status);
    buffer_printf(key, "%s %s %" PRId64 " ", path, real.text, timespec_ns(status.st_mtim));
}

/* Cray's one wrapper serves whichever MPI is loaded. */
static struct path cache_directory(const char *compiler)
{
    static const char *const sources[] = {FILE_ADAPTER_SOURCE, FILE_ADAPTER_HEADER,
                                          FILE_TRANSPORT_SOURCE, FILE_TRANSPORT_HEADER};
    struct buffer key = {0};
    add_identity(&key, compiler);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        add_identity(&key, installed_path(sources[i]).text);
    const char *loaded = getenv("MPICH_DIR");
    buffer_add_text(&key, loaded ? loaded : "");
    struct path name = path_of("firn/mpi-%016" PRIx64, hash_bytes(key.data, key.size));
    buffer_free(&key);
    return user_path("XDG_CACHE_HOME", ".cache", name.text);
}

static int build(const char *compiler, const char *directory, struct error *err)
{
    struct path output = path_of("%s/building-%d-%" PRId64, directory, getpid(), now_ns());
    struct path source = installed_path(FILE_ADAPTER_SOURCE),
                transport = installed_path(FILE_TRANSPORT_SOURCE);
    const char *argv[] = {compiler,    "-std=gnu11",   "-O2", "-shared",   "-fPIC",
                          source.text, transport.text, "-o",  output.text, NULL};
    struct buffer unused = {0};
    int result = directory_create(directory, err) < 0
                     ? -1
                     : helper_capture(argv, COMPILING_MS, &unused, err);
    buffer_free(&unused);
    struct path soname = mpi_needed_by(output.text);
    if (result == 0 && !soname.text[0])
        result = error_set(err, "'%s' links no shared MPI library", compiler);
    if (result == 0 &&
        rename(output.text, path_of("%s/" ADAPTER_PREFIX "%s", directory, soname.text).text) < 0)
        result = error_errno(err, "cannot write in '%s'", directory);
    unlink(output.text);
    return result < 0 ? error_wrap(err, "cannot build '%s'", source.text) : 0;
}

/* Leaves `directory` empty if there is no such compiler, or no cache. */
static int build_once(const char *mpicc, struct path *directory, struct error *err)
{
    struct path compiler;
    struct error ignored;
    *directory = (struct path){""};
    if (command_find(mpicc, &compiler, &ignored) != 0)
        return 0;
    struct path cache = cache_directory(compiler.text), built = path_join(cache.text, "built");
    if (cache.text[0] && !path_exists(built.text) &&
        (build(compiler.text, cache.text, err) < 0 ||
         file_replace(built.text, &(struct buffer){0}, err) < 0))
        return -1;
    *directory = cache;
    return 0;
}

int mpi_adapter_provide(const char *program, const char *mpicc, struct path *directory,
                        struct error *err)
{
    struct path path;
    struct error ignored;
    *directory = (struct path){""};
    struct path needed =
        mpi_needed_by(command_find(program, &path, &ignored) == 0 ? path.text : program);
    if (needed.text[0] &&
        path_exists(installed_path(path_of(ADAPTER_PREFIX "%s", needed.text).text).text))
        return 0;
    /* A program that links no MPI, such as a script, may need no adapter, so a failed build is no
     * error. The MPI layer reports it if one was needed. */
    return build_once(mpicc, directory, err) < 0 && needed.text[0] ? -1 : 0;
}

static const struct transport *load_transport(const char *directory, const char *soname)
{
    glob_t found = {0};
    void *library = NULL;
    if (*directory && glob(path_of("%s/" ADAPTER_PREFIX "%s", directory, soname).text,
                           GLOB_NOESCAPE, NULL, &found) == 0)
        library = dlopen(found.gl_pathv[0], RTLD_NOW | RTLD_GLOBAL);
    globfree(&found);
    return library ? dlsym(library, TRANSPORT_SYMBOL) : NULL;
}

const struct transport *mpi_transport_open(const char *launcher, const char *mpicc,
                                           struct error *err)
{
    const char *usual = text_equal(launcher, "Open MPI")                         ? "libmpi.so.40"
                        : text_equal(launcher, "hydra") && !getenv("I_MPI_ROOT") ? "libmpich.so.12"
                                                                                 : NULL;
    const struct transport *transport =
        usual ? load_transport(installed_directory().text, usual) : NULL;
    struct path built;
    if (transport || build_once(mpicc, &built, err) < 0)
        return transport;
    if (!(transport = load_transport(built.text, "*")))
        error_set(err,
                  "'%s' gives no MPI that can be loaded; put that MPI's mpicc in PATH or in "
                  "tools.mpicc, or start firn without a launcher",
                  mpicc);
    return transport;
}
