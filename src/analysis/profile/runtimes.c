#include "analysis/profile/runtimes.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/* A program that is started without a launcher starts one of these itself. */
#define MPI_DAEMONS "orted prte prted libprrte*"
#define MPI_MODULES                                                                          \
    "libmpi.so* libmpi_* libmpich* libmpifort* libopen-pal* libopen-rte* libpmi* mca_*.so* " \
    "libmca_* "                                                                              \
    "libucp* libuct* libucs* libfabric* libpsm* libfirn-mpi* " MPI_DAEMONS
#define OPENMP_MODULES "libgomp* libomp.* libomp-* libiomp* libnvomp*"
#define GPU_MODULES "libcuda.so* libcudart* libamdhip* libhsa-runtime* libze_*"
#define NCCL_MODULES "libnccl* librccl*"
#define NCCL_FUNCTIONS "c10d::ProcessGroupNCCL* nccl[A-Z]* pnccl[A-Z]*"
#define GLOO_FUNCTIONS "c10d::ProcessGroupGloo* gloo::*"
#define MPI_IO_FUNCTIONS "MPI_File_* PMPI_File_* mpi_file_* pmpi_file_*"
#define RUNTIME_MODULES                                                                          \
    "libc.so* libc-2* ld-linux* ld-2* libm.so* libm-2* libmvec* libpthread* libdl.so* libdl-2* " \
    "librt.so* librt-2* libstdc++* libc++* libgcc_s* libgfortran* libquadmath* libifcore* "      \
    "libimf* libsvml* libjemalloc* libtcmalloc* libfirn-* " MPI_MODULES " " OPENMP_MODULES

static const struct library_activity activities[] = {
    {"reading and writing through MPI", PART_IO, "", MPI_IO_FUNCTIONS,
     "move the data in fewer and larger calls, best in collective ones"},
    {"in MPI", PART_MPI, MPI_MODULES, "",
     "even out the ranks' work, or overlap communication with it"},
    {"in collectives", PART_COLLECTIVE, "libgloo* " NCCL_MODULES, GLOO_FUNCTIONS " " NCCL_FUNCTIONS,
     "even out the ranks' work, or overlap communication with it"},
    {"reading and writing", PART_IO, "",
     "read write __read* __write* __libc_read __libc_write pread* *_pread* *pwrite* readv writev "
     "open open64 openat* close fsync fdatasync _IO_file_write _IO_file_read _IO_file_underflow "
     "send* recv*",
     "move less data, in fewer and larger calls"},
    {"formatting text",
     PART_COMPUTE,
     "",
     "*printf* _gfortran_*write* _gfortran_*_read* *scanf* *strto[dfl]* *::_M_insert* "
     "*::_M_extract* std::to_chars* std::*ostream*::operator<<* std::__ostream_insert* "
     "std::*istream*::operator>>*",
     "read and write numbers in a binary format, or less often",
     "text-formatting",
     {0.6, 1.03}},
    {"allocating memory",
     PART_COMPUTE,
     "libjemalloc* libtcmalloc*",
     "*malloc* *calloc *realloc free _int_free* *memalign aligned_alloc operator?new* "
     "operator?delete*",
     "reuse buffers instead of allocating them in a loop",
     "allocation",
     {0.7, 1.7}},
    {"copying and clearing memory", PART_COMPUTE, "",
     "*memcpy* *memmove* *memset* *mempcpy* _gfortran_internal_*pack*",
     "work in place, or swap pointers instead of contents"},
    {"in mathematical functions",
     PART_COMPUTE,
     "libm.so* libm-2* libmvec* libimf* libsvml* libquadmath*",
     "",
     "hoist or tabulate the calls, write small powers as products, or let the compiler call vector "
     "versions",
     "slow-library",
     {0.5, 1.05}},
    {"waiting in the OpenMP runtime", PART_OPENMP_WAIT, OPENMP_MODULES, "",
     "even out the threads' work, or parallelise the serial part"},
    {"comparing and searching strings", PART_COMPUTE, "",
     "*str*cmp* *strcoll* *strlen* *strchr* *strstr* *memcmp* *memchr*",
     "compare numbers or hashes instead"},
    {"in locks", PART_COMPUTE, "",
     "*pthread_mutex* *pthread_spin* *pthread_rwlock* *pthread_cond* *lll_lock*",
     "share less, or lock less often"},
    {"reading the clock", PART_COMPUTE, "[[]vdso]", "*clock_gettime* *gettimeofday*",
     "read it less often"},
    {"loading libraries", PART_COMPUTE, "ld-linux* ld-2*", "",
     "link fewer libraries, or link statically"},
    {"in the kernel", PART_KERNEL, "[[]kernel]", "",
     "touch fresh memory less often, and make fewer system calls"},
    {"in standard libraries", PART_COMPUTE, "*", "", "the flame graph shows which calls these are"},
};

const struct library_activity importing_modules = {
    "importing modules",
    .advice =
        "import only what is used, and where it is used; 'python -X importtime' times each module"};
const struct library_activity collecting_garbage = {
    "collecting garbage",
    .advice = "call gc.freeze() once the long-lived objects exist, or raise gc.set_threshold()",
    "garbage-collection",
    {0.6, 1.05}};
const struct library_activity inside_package = {
    "in Python's packages", .advice = "make fewer or larger calls, or give them less to do"};
const struct library_activity inside_interpreter = {
    "in Python's interpreter", .advice = "it starts or ends then, or its frames were not read"};

bool activity_is_unknown(const struct library_activity *activity)
{
    return activity == &activities[COUNT_OF(activities) - 1];
}

bool is_system_header(const char *file)
{
    return file &&
           text_matches_any(
               file,
               "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/* /rustc/* /rust/deps/*");
}

/* Containers that are compiled into the user's program. Not algorithms or threads: the user's own
 * code is inlined into those. */
static bool is_standard_library(const struct function_row *function)
{
    return is_system_header(function->file) &&
           text_matches_any(function->name,
                            "std::vector<* std::deque<* std::_Rb_tree* std::_Hashtable* "
                            "std::__detail::_Map_base* "
                            "std::__cxx11::basic_string<* hashbrown::* alloc::raw_vec::* "
                            "alloc::collections::* core::hash::* core::fmt::*");
}

static enum runtime collective_of(const struct module_row *module, const char *name)
{
    if (text_equal(module->kind, KIND_PYTHON))
        return text_matches_any(module->path, "*/torch/distributed/distributed_c10d.py")
                   ? RUNTIME_C10D
                   : RUNTIME_NONE;
    if (text_matches_any(path_base(module->path), NCCL_MODULES) ||
        text_matches_any(name, NCCL_FUNCTIONS))
        return RUNTIME_NCCL;
    return text_starts_with(path_base(module->path), "libgloo") ||
                   text_matches_any(name, "c10d::* gloo::*")
               ? RUNTIME_C10D
               : RUNTIME_NONE;
}

bool is_system(const struct pivot *pivot, int64_t function)
{
    const struct module_row *module = module_of(pivot, function);
    if (text_equal(module->kind, KIND_PYTHON))
        return false;
    return text_matches_any(path_base(module->path), "libgloo* " NCCL_MODULES) ||
           text_matches_any(pivot->functions.items[function].name,
                            GLOO_FUNCTIONS " " NCCL_FUNCTIONS) ||
           text_equal(module->kind, KIND_KERNEL) || text_equal(module->kind, KIND_VDSO) ||
           text_matches_any(path_base(module->path), RUNTIME_MODULES) ||
           (!module->package && is_standard_library(&pivot->functions.items[function]));
}

bool is_runtime(const struct pivot *pivot, int64_t function)
{
    return module_of(pivot, function)->package || is_system(pivot, function);
}

bool is_inside_mpi(const struct module_row *module)
{
    return !text_equal(module->kind, KIND_PYTHON) &&
           text_matches_any(module_label(module), MPI_MODULES);
}

bool is_mpi_io(const char *name)
{
    return text_matches_any(name, MPI_IO_FUNCTIONS);
}

enum runtime runtime_named(const char *name)
{
    if (is_mpi_io(name))
        return RUNTIME_MPI_IO;
    return text_matches_any(name, "GOMP_* gomp_* __kmp* omp_set_*lock") ? RUNTIME_OPENMP
                                                                        : RUNTIME_NONE;
}

enum runtime runtime_of(const struct pivot *pivot, int64_t function)
{
    const char *module = module_label(module_of(pivot, function)),
               *name = pivot->functions.items[function].name;
    enum runtime collective = collective_of(module_of(pivot, function), name);
    if (collective || is_python(pivot, function))
        return collective;
    enum runtime named = runtime_named(name);
    return named                                      ? named
           : text_matches_any(module, MPI_MODULES)    ? RUNTIME_MPI
           : text_matches_any(module, OPENMP_MODULES) ? RUNTIME_OPENMP
           : text_matches_any(module, GPU_MODULES)    ? RUNTIME_GPU
                                                      : RUNTIME_NONE;
}

enum purpose purpose_of(const char *name)
{
    static const char *const patterns[] = {
        [PURPOSE_LOCK] =
            "*pthread_mutex_*lock *pthread_rwlock_*lock* *lll_lock_wa* mtx_*lock std::mutex::* "
            "std::*shared_mutex* std::sys::*Mutex::* std::sys::*RwLock::* parking_lot::raw_* "
            "GOMP_critical_* GOMP_atomic_* GOMP_ordered_* omp_set_*lock* __kmpc_critical* "
            "__kmpc_end_critical __kmpc_atomic* __kmpc_ordered __kmpc_set_*lock",
        [PURPOSE_SPIN_LOCK] = "pthread_spin_lock",
        [PURPOSE_JOIN] = "*pthread_*join* thrd_join std::thread::join",
        [PURPOSE_BARRIER] = "*pthread_barrier_wait std::barrier<* std::*::Barrier::wait",
        [PURPOSE_SIGNAL] = "*pthread_cond_* cnd_*wait *sem_*wait* std::condition_variable* "
                           "std::__atomic_futex* std::sys::*Condvar::* *pthread_once*",
    };
    for (enum purpose purpose = PURPOSE_LOCK; purpose < COUNT_OF(patterns); purpose++)
        if (text_matches_any(name, patterns[purpose]))
            return purpose;
    return PURPOSE_NONE;
}

static const struct library_activity *activity_in_python(const char *package, const char *name)
{
    if (!text_equal(package, PACKAGE_INTERPRETER))
        return package ? &inside_package : NULL;
    return text_equal(name, PYTHON_IMPORT)       ? &importing_modules
           : text_equal(name, PYTHON_COLLECTION) ? &collecting_garbage
                                                 : &inside_interpreter;
}

static const struct library_activity *first_match(const char *module, const char *name)
{
    const struct library_activity *row = activities;
    while (!text_matches_any(module, row->modules) && !text_matches_any(name, row->functions))
        row++;
    return row;
}

const struct library_activity *activity_of(const struct pivot *pivot, int64_t function)
{
    if (!is_system(pivot, function))
        return activity_in_python(module_of(pivot, function)->package,
                                  pivot->functions.items[function].name);
    return first_match(path_base(module_of(pivot, function)->path),
                       pivot->functions.items[function].name);
}

const struct library_activity **activities_of(const struct pivot *pivot)
{
    const struct library_activity **all = memory_new(pivot->functions.count, sizeof(void *));
    array_each (function, &pivot->functions)
        all[function->id] = activity_of(pivot, function->id);
    array_each (frame, &pivot->frames) {
        int64_t function = function_at(pivot, frame->location);
        if (frame->parent == NO_ROW || !activity_is_unknown(all[function]) ||
            !text_equal(pivot->functions.items[function].resolution, RESOLUTION_UNRESOLVED))
            continue;
        const char *callee =
            pivot->locations.items[pivot->frames.items[frame->parent].location].callee;
        if (callee)
            all[function] = first_match(path_base(module_of(pivot, function)->path), callee);
    }
    return all;
}
