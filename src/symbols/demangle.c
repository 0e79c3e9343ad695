#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* __module_MOD_procedure, from gfortran. */
static const char *gfortran_name(struct pool *pool, const char *symbol)
{
    const char *mark = strstr(symbol, "_MOD_");
    if (!text_starts_with(symbol, "__") || !mark || mark <= symbol + 2)
        return NULL;
    return pool_printf(pool, "%.*s::%s", (int)(mark - symbol - 2), symbol + 2, mark + 5);
}

/* _QMmodulePprocedure, from flang: capitals are tags, as Fortran's names are in lower case. */
static const char *flang_name(struct pool *pool, const char *symbol)
{
    if (!text_starts_with(symbol, "_Q") || !symbol[2] || !strchr("MFP", symbol[2]))
        return NULL;
    struct buffer name = {0};
    for (const char *at = symbol + 3; *at; at++) {
        if (!isupper((unsigned char)*at))
            buffer_add(&name, at, 1);
        else if (name.size)
            buffer_add_text(&name, "::");
    }
    return pool_take(pool, &name);
}

static const char *demangle(struct pool *pool, const char *symbol, int options)
{
    const char *name = gfortran_name(pool, symbol);
    if (!name)
        name = flang_name(pool, symbol);
    if (name)
        return name;
    char *demangled = cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | options);
    name = pool_add(pool, demangled ? demangled : symbol);
    free(demangled);
    return name;
}

/* Where the compiler's additions begin: the end of the symbol if there are none. */
static const char *find_suffix(const char *symbol)
{
    static const char *const suffixes[] = {"._omp_fn.",  ".omp_outlined", ".constprop.",
                                           ".isra.",     ".part.",        ".cold",
                                           ".lto_priv.", ".llvm.",        ".localalias"};
    const char *first = strchrnul(symbol, '@');
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(symbol, suffixes[i]);
        if (found && found < first)
            first = found;
    }
    return first;
}

static bool is_anonymous_region(const char *symbol)
{
    return text_starts_with(symbol, ".omp_outlined") || text_starts_with(symbol, ".omp_task_entry");
}

const char *region_name(struct pool *pool, const char *host_name)
{
    return pool_printf(pool, "%s" REGION_SUFFIX, host_name);
}

const char *demangle_name(struct pool *pool, const char *symbol)
{
    if (is_anonymous_region(symbol))
        return ANONYMOUS_REGION;
    const char *suffix = find_suffix(symbol);
    const char *name = demangle(pool, pool_add_bytes(pool, symbol, (size_t)(suffix - symbol)), 0);
    if (strstr(suffix, "omp_"))
        return region_name(pool, name);
    return strstr(suffix, ".cold") ? pool_printf(pool, "%s [cold]", name) : name;
}

const char *demangle_signature(struct pool *pool, const char *symbol)
{
    return demangle(pool, pool_add_bytes(pool, symbol, strcspn(symbol, "@")), DMGL_PARAMS);
}
