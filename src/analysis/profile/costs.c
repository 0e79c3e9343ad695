/* Charges the insides of libraries to the caller that the user knows: not `hack_digit`, but
 * "formatting text under `Dump::write`". */
#include <string.h>

#include "analysis/steps.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define MPI_MODULES                                                                          \
    "libmpi.so* libmpi_* libmpich* libmpifort* libopen-pal* libopen-rte* libpmi* mca_*.so* " \
    "libucp* libuct* libucs* libfabric* libpsm* libfirn-mpi*"
#define OPENMP_MODULES "libgomp* libomp.* libomp-* libiomp* libnvomp*"
#define RUNTIME_MODULES                                                                          \
    "libc.so* libc-2* ld-linux* ld-2* libm.so* libm-2* libmvec* libpthread* libdl.so* libdl-2* " \
    "librt.so* librt-2* libstdc++* libc++* libgcc_s* libgfortran* libquadmath* libifcore* "      \
    "libimf* libsvml* libjemalloc* libtcmalloc* libfirn-* " MPI_MODULES " " OPENMP_MODULES

/* The first row that matches a frame between the user's code and the sample names the activity. */
static const struct activity {
    const char *label;
    enum time_part part;
    const char *modules, *functions; /* patterns; a frame matches either */
    const char *advice;
} activities[] = {
    {"in MPI", PART_MPI, MPI_MODULES, "",
     "even out the ranks' work, or overlap communication with it"},
    {"reading and writing", PART_IO, "",
     "read write __read* __write* __libc_read __libc_write pread* *_pread* *pwrite* readv writev "
     "open open64 openat* close fsync fdatasync _IO_file_write _IO_file_read _IO_file_underflow "
     "send* recv*",
     "move less data, in fewer and larger calls"},
    {"formatting text", PART_COMPUTE, "",
     "*printf* _gfortran_*write* _gfortran_*_read* *scanf* *strto[dfl]* *::_M_insert* "
     "*::_M_extract* std::to_chars*",
     "write less often, or in a binary format"},
    {"allocating memory", PART_COMPUTE, "libjemalloc* libtcmalloc*",
     "*malloc* *calloc *realloc free _int_free* *memalign aligned_alloc operator?new* "
     "operator?delete*",
     "reuse buffers instead of allocating them in a loop"},
    {"copying and clearing memory", PART_COMPUTE, "",
     "*memcpy* *memmove* *memset* *mempcpy* _gfortran_internal_*pack*",
     "work in place, or swap pointers instead of contents"},
    {"in mathematical functions", PART_COMPUTE,
     "libm.so* libm-2* libmvec* libimf* libsvml* libquadmath*", "",
     "hoist or tabulate the calls, or let the compiler vectorise them"},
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

enum {
    NOT_RUNTIME = COUNT_OF(activities),
};

struct charge_sum {
    struct charge_key {
        int64_t activity, caller;
    } key;
    double seconds, kernel_seconds;
    struct cost cost; /* only its pieces */
};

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

bool is_runtime(const struct pivot *pivot, int64_t function)
{
    const struct module_row *module = module_of(pivot, function);
    return text_equal(module->kind, KIND_KERNEL) || text_equal(module->kind, KIND_VDSO) ||
           text_matches_any(path_base(module->path), RUNTIME_MODULES) ||
           is_standard_library(&pivot->functions.items[function]);
}

static int64_t activity_of(const struct pivot *pivot, const struct function_row *function)
{
    if (!is_runtime(pivot, function->id))
        return NOT_RUNTIME;
    const char *module = path_base(module_of(pivot, function->id)->path);
    int64_t row = 0;
    while (!text_matches_any(module, activities[row].modules) &&
           !text_matches_any(function->name, activities[row].functions))
        row++;
    return row;
}

static void sum_charges(const struct analysis *analysis, struct map *sums)
{
    const struct pivot *pivot = &analysis->run->pivot;
    int64_t *activity = memory_new(pivot->functions.count, sizeof *activity);
    array_each (function, &pivot->functions)
        activity[function->id] = activity_of(pivot, function);

    const struct call_node *nodes = analysis->call_tree.items;
    array_each (leaf, &analysis->call_tree) {
        struct charge_key key = {.activity = NOT_RUNTIME};
        const struct call_node *node = leaf;
        for (; node->function != NO_ROW && activity[node->function] != NOT_RUNTIME;
             node = &nodes[node->parent])
            if (activity[node->function] < key.activity)
                key.activity = activity[node->function];
        key.caller = node->function;
        if (key.activity == NOT_RUNTIME || leaf->own_seconds <= 0)
            continue;
        struct charge_sum *sum = map_add(sums, &key, NULL);
        sum->seconds += leaf->own_seconds;
        *array_push(&sum->cost.pieces) = (struct cost_piece){leaf->function, leaf->own_seconds};
        if (text_equal(module_of(pivot, leaf->function)->kind, KIND_KERNEL))
            sum->kernel_seconds += leaf->own_seconds;
    }
    free(activity);
}

static int by_falling_seconds(const void *a_pointer, const void *b_pointer)
{
    const struct cost *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void add_charge(struct analysis *analysis, const struct charge_sum *sum)
{
    const struct activity *activity = &activities[sum->key.activity];
    struct cost *cost = array_push(&analysis->costs);
    *cost = (struct cost){
        .hotspot = analysis_hotspot(analysis, sum->key.caller),
        .activity = activity->label,
        .advice = activity->advice,
        .part = activity->part,
        .kernel_seconds = sum->kernel_seconds,
        .pieces = sum->cost.pieces,
        .seconds = sampled_seconds(analysis, "stack_seconds", sum->seconds),
    };
    cost->share = sampled_share(analysis, cost->seconds);
    if (sum->key.caller != NO_ROW)
        cost->name = analysis->run->pivot.functions.items[sum->key.caller].name;
}

/* A flat profile has no hotspot, but it still has a place. */
static void add_small_functions(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    double *seconds = seconds_by_function(pivot);
    struct cost *by_module = memory_new(pivot->modules.count, sizeof *by_module);
    array_each (function, &pivot->functions)
        if (seconds[function->id] > 0 && !analysis_hotspot(analysis, function->id) &&
            !is_runtime(pivot, function->id))
            *array_push(&by_module[function->module].pieces) =
                (struct cost_piece){function->id, seconds[function->id]};
    array_each (module, &pivot->modules) {
        struct cost *cost = &by_module[module->id];
        double sum = 0;
        array_each (piece, &cost->pieces)
            sum += piece->seconds;
        cost->name = module_label(module);
        cost->activity = "in many small functions";
        cost->advice = "no single one is worth tuning, so look in the flame graph for a caller "
                       "that they share";
        cost->seconds = sampled_seconds(analysis, "seconds", sum);
        cost->share = sampled_share(analysis, cost->seconds);
        if (cost->pieces.count)
            *array_push(&analysis->costs) = *cost;
    }
    free(by_module);
    free(seconds);
}

void analyse_costs(struct analysis *analysis)
{
    double inside_mpi = 0;
    array_each (hotspot, &analysis->hotspots) {
        hotspot->is_inside_mpi = text_matches_any(hotspot->module, MPI_MODULES);
        inside_mpi += hotspot->is_inside_mpi ? hotspot->seconds.value : 0;
        if (is_runtime(&analysis->run->pivot, hotspot->function->id))
            continue;
        struct cost *cost = array_push(&analysis->costs);
        *cost = (struct cost){.name = hotspot->label,
                              .hotspot = hotspot,
                              .seconds = hotspot->seconds,
                              .share = hotspot->share};
        *array_push(&cost->pieces) =
            (struct cost_piece){hotspot->function->id, hotspot->seconds.value};
    }
    analysis->inside_mpi.seconds = sampled_seconds(analysis, "seconds", inside_mpi);
    analysis->inside_mpi.share = sampled_share(analysis, analysis->inside_mpi.seconds);
    add_small_functions(analysis);
    struct map sums = MAP_OF(struct charge_sum);
    sum_charges(analysis, &sums);
    map_each (struct charge_sum, sum, &sums)
        add_charge(analysis, sum);
    map_free(&sums);
    array_sort(&analysis->costs, by_falling_seconds);
}

bool is_above_floor(const struct analysis *analysis, const struct cost *cost)
{
    return !cost->activity || cost->share.value * analysis->totals.samples >=
                                  analysis->run->manifest.thresholds.floor_samples;
}
