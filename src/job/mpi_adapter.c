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
#include "run/tables/code.h"
#include "symbols/binary.h"
#include "wire/mpi_stats.h"

enum {
    COMPILING_MS = 30000,
    MOST_COMPLAINT_BYTES = 240,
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
    struct path name = path_of("mpi-%016" PRIx64, hash_bytes(key.data, key.size));
    buffer_free(&key);
    return user_cache_path(name.text);
}

/* The line that tells most: the first with an error, or else the last. */
static struct path complaint_in(char *messages)
{
    const char *chosen = "";
    for (char *line; !strcasestr(chosen, "error") && (line = strsep(&messages, "\n"));)
        chosen = *line ? line : chosen;
    return path_of("%.*s", MOST_COMPLAINT_BYTES, chosen);
}

/* conda's wrappers, for one, name a compiler that is seldom installed. */
static int compile(const char *compiler, const char *output, struct error *err)
{
    struct path source = installed_path(FILE_ADAPTER_SOURCE),
                transport = installed_path(FILE_TRANSPORT_SOURCE);
    const char *with_cc[] = {"env", "MPICH_CC=cc", "OMPI_CC=cc", compiler,    "-std=gnu11",
                             "-O2", "-shared",     "-fPIC",      source.text, transport.text,
                             "-o",  output,        NULL};
    struct buffer messages = {0};
    struct error cause;
    int result = helper_capture_all(with_cc + 3, COMPILING_MS, &messages, &cause);
    if (result < 0) {
        error_set(err, "%s%s%s", cause.text, messages.size ? ": " : "",
                  complaint_in(messages.data).text);
        if (!getenv("MPICH_CC") && !getenv("OMPI_CC"))
            result = helper_capture_all(with_cc, COMPILING_MS, &messages, &cause);
    }
    buffer_free(&messages);
    return result;
}

static int build(const char *compiler, const char *directory, struct error *err)
{
    struct path output = path_of("%s/building-%d-%" PRId64, directory, getpid(), now_ns());
    int result = directory_create(directory, err) < 0 ? -1 : compile(compiler, output.text, err);
    struct path soname = mpi_needed_by(output.text);
    if (result == 0 && !soname.text[0])
        result = error_set(err, "'%s' links no shared MPI library", compiler);
    if (result == 0 &&
        rename(output.text, path_of("%s/" ADAPTER_PREFIX "%s", directory, soname.text).text) < 0)
        result = error_errno(err, "cannot write in '%s'", directory);
    unlink(output.text);
    return result < 0 ? error_wrap(err, "cannot build an adapter for this MPI") : 0;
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
    path_refresh(cache.text);
    if (cache.text[0] && !path_exists(built.text) &&
        (build(compiler.text, cache.text, err) < 0 ||
         file_replace(built.text, &(struct buffer){0}, err) < 0))
        return -1;
    *directory = cache;
    return 0;
}

static bool has_adapter(const char *directory, const char *soname)
{
    return *directory && *soname &&
           path_exists(path_of("%s/" ADAPTER_PREFIX "%s", directory, soname).text);
}

/* The launcher's own is the likelier, unless the user has named one. */
static struct path choose_compiler(const char *launcher, const char *mpicc)
{
    struct path found, real;
    struct error ignored;
    if (!launcher || !text_equal(mpicc, DEFAULT_MPICC) ||
        command_find(launcher, &found, &ignored) != 0 || !realpath(found.text, real.text) ||
        text_equal(path_parent(real.text).text, "/usr/bin"))
        return path_of("%s", mpicc);
    struct path beside = path_join(path_parent(real.text).text, mpicc);
    return path_exists(beside.text) ? beside : path_of("%s", mpicc);
}

struct adapters mpi_adapters_provide(const char *program, const char *launcher, const char *mpicc)
{
    static const char *const suffixes[] = {"", "_abi"}; /* MPICH's wrapper for the standard ABI */
    struct adapters adapters = {0};
    struct path path;
    struct error ignored;
    struct path needed =
        mpi_needed_by(command_find(program, &path, &ignored) == 0 ? path.text : program);
    if (has_adapter(installed_directory().text, needed.text))
        return adapters;
    struct path compiler = choose_compiler(launcher, mpicc);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        struct path directory;
        struct error err;
        if (build_once(path_of("%s%s", compiler.text, suffixes[i]).text, &directory, &err) < 0 &&
            !adapters.failure.text[0])
            adapters.failure = err;
        if (has_adapter(directory.text, needed.text))
            return (struct adapters){directory};
        if (directory.text[0])
            adapters.directories = path_of("%s%s:", adapters.directories.text, directory.text);
    }
    adapters.is_needed = needed.text[0];
    return adapters;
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

const struct transport *mpi_transport_open(const struct rank_identity *identity, const char *mpicc,
                                           struct error *err)
{
    const char *launcher = identity->launcher;
    struct path compiler = choose_compiler(rank_launcher_program(identity).text, mpicc);
    const char *usual = !text_equal(compiler.text, mpicc)                        ? NULL
                        : text_equal(launcher, "Open MPI")                       ? "libmpi.so.40"
                        : text_equal(launcher, "hydra") && !getenv("I_MPI_ROOT") ? "libmpich.so.12"
                                                                                 : NULL;
    const struct transport *transport =
        usual ? load_transport(installed_directory().text, usual) : NULL;
    struct path built;
    if (transport || build_once(compiler.text, &built, err) < 0)
        return transport;
    if (!(transport = load_transport(built.text, "*")))
        error_set(err,
                  "'%s' gives no MPI that can be loaded; put that MPI's mpicc in PATH or in "
                  "tools.mpicc, or start firn without a launcher",
                  mpicc);
    return transport;
}
