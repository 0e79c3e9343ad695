#include "analysis/profile/libraries.h"

#include "analysis/profile/runtimes.h"
#include "base/memory.h"
#include "base/text.h"

#define TUNED(name, modules, functions)                                       \
    {                                                                         \
        name, modules, functions, {0, 0},                                     \
            "that library is tuned, so only fewer or smaller calls will help" \
    }
#define REFERENCE(modules, functions, low, high)                                                \
    {                                                                                           \
        "the reference BLAS and LAPACK", modules, functions, {low, high},                       \
            "link with OpenBLAS, BLIS or MKL, or put one of them first in LD_LIBRARY_PATH as "  \
            "libblas.so.3",                                                                     \
            "the time lies in the routine itself, which a tuned library would hand to a kernel" \
    }
#define ROUTINES(names) "[sdcz]" names "_ cblas_[sdcz]" names " "

/* The first row that matches counts. A tuned BLAS may be called libblas too, or be linked in, so
 * its kernels go by their names. Its LAPACK is mostly the reference code. */
/* clang-format off */
static const struct known_library known_libraries[] = {
    TUNED("a tuned BLAS", "libopenblas* libscipy_openblas* libmkl_* libblis* libarmpl* libsci_* libatlas* lib[st]atlas*",
          "[sdcz]gemm_kernel_[A-Z]* [sdcz]gemm_kernel_[a-z]_[A-Z]* [sdcz]gemm_[io][nt]copy* mkl_* bli_* ATL_*"),
    TUNED("FFTW", "libfftw3*", ""),
    REFERENCE("", ROUTINES("gemm") ROUTINES("sy[mr][mk]") ROUTINES("he[mr][mk]") ROUTINES("[sh][ye]r2k") ROUTINES("tr[ms]m"), 0.55, 0.98),
    REFERENCE("", ROUTINES("g[eb]mv") ROUTINES("[sh][ye]mv") ROUTINES("tr[ms]v") ROUTINES("ger") ROUTINES("ger[cu]") ROUTINES("[sh][ye]r2"), 0.3, 0.85),
    REFERENCE("", ROUTINES("dot") ROUTINES("dot[cu]") ROUTINES("axpy") ROUTINES("scal") ROUTINES("nrm2") ROUTINES("asum") ROUTINES("rot") "i[sdcz]amax_ dznrm2_ zdscal_", 0.25, 0.85),
    REFERENCE("", "[sdcz]laswp_ [sdcz]getf2_ [sdcz]getrf2_ [sdcz]potf2_ [sdcz]potrf2_", 0, 0.6),
};
/* clang-format on */

/* A tuned library's own routines have the reference's names, and its path or a kernel tells. */
static bool is_tuned_module(const struct pivot *pivot, int64_t module)
{
    return text_matches_any(pivot->modules.items[module].path,
                            "*/openblas* */blis* */atlas/* */mkl/*") &&
           text_matches_any(module_label(&pivot->modules.items[module]),
                            "libblas* liblapack* libcblas*");
}

const struct known_library *known_library_of(const struct pivot *pivot, int64_t function)
{
    const struct function_row *row = &pivot->functions.items[function];
    const char *module = module_label(module_of(pivot, function));
    if (is_python(pivot, function))
        return NULL;
    if (is_tuned_module(pivot, row->module))
        return known_libraries;
    for (const struct known_library *library = known_libraries;
         library < known_libraries + COUNT_OF(known_libraries); library++)
        if (text_matches_any(module, library->modules) ||
            text_matches_any(row->name, library->functions))
            return library;
    return NULL;
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct library_time *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    return order ? order : strcmp(a->name, b->name);
}

library_list libraries_of(const struct profile *profile, const struct accounting *accounting)
{
    const struct pivot *pivot = &profile->run->pivot;
    double *seconds = memory_new(pivot->modules.count, sizeof *seconds);
    library_list libraries = {0};
    array_each (function, &pivot->functions)
        seconds[function->module] += profile->by_function[function->id].weight;
    array_each (module, &pivot->modules) {
        if (seconds[module->id] <= 0)
            continue;
        struct library_time *library = NULL;
        const char *name = text_equal(module->kind, KIND_PYTHON) && module->package
                               ? module->package
                               : module_label(module);
        array_each (namesake, &libraries)
            library = text_equal(namesake->name, name) ? namesake : library;
        if (!library)
            *(library = array_push(&libraries)) = (struct library_time){name};
        library->seconds.value += seconds[module->id];
    }
    array_each (library, &libraries) {
        library->seconds = sampled_seconds(accounting, "seconds", library->seconds.value);
        library->share = sampled_share(accounting, library->seconds);
    }
    array_sort(&libraries, by_falling_time);
    free(seconds);
    return libraries;
}
