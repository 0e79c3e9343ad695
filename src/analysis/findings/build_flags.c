#include "analysis/findings/build_flags.h"

#include <string.h>

#include "base/text.h"

#define CHECKS "-fsanitize=* -fcheck=* -fbounds-check -fprofile-arcs -p -pg -finstrument-functions"

/* False if the flag does not matter for speed. */
static bool take_flag(struct build_flags *flags, const char *flag)
{
    flags->obeys_simd |= text_starts_with(flag, "-fopenmp");
    flags->has_vector_library |= text_starts_with(flag, "-fveclib=");
    flags->has_lto |= text_matches_any(flag, "-flto* -fltrans");
    if (text_starts_with(flag, "-O"))
        flags->level = (char)(flag[2] ? flag[2] : '1');
    else if (text_starts_with(flag, "-march="))
        return flags->names_cpu =
                   !text_matches_any(flag, "*=x86-64 *=x86-64-v2 *=nocona *=armv8-a");
    else if (text_matches_any(flag, "-ffast-math -funsafe-math-optimizations -fassociative-math"))
        flags->reorders_sums = true;
    else if (text_matches_any(flag, "-fno-tree-vectorize -fno-tree-loop-vectorize -fno-vectorize"))
        flags->forbids_vectors = true;
    else if (text_matches_any(flag, CHECKS))
        flags->checks = flag;
    else if (!text_matches_any(flag, "-fno-math-errno -mprefer-vector-width=*"))
        return false;
    flags->ignores_errno |= text_matches_any(flag, "-Ofast -ffast-math -fno-math-errno");
    return true;
}

struct build_flags build_flags_of(const char *producer, struct pool *strings)
{
    struct build_flags flags = {0};
    struct buffer text = {0};
    if (!producer)
        return flags;
    flags.is_gnu = text_starts_with(producer, "GNU ") && !text_starts_with(producer, "GNU AS");
    flags.is_clang = strstr(producer, "clang");
    flags.is_fortran = strstr(producer, "Fortran") || strstr(producer, "flang");
    for (const char *at = producer; (at = strstr(at, " -")); at++) {
        const char *flag = pool_add_bytes(strings, at + 1, strcspn(at + 1, " "));
        flags.are_known = true;
        bool is_overridden = text_starts_with(flag, "-O") && strstr(at + 1, " -O");
        if (!is_overridden && take_flag(&flags, flag) && !strstr(buffer_text(&text), flag))
            buffer_printf(&text, "%s%s", text.size ? " " : "", flag);
    }
    if (flags.are_known && !flags.level) {
        flags.level = '0';
        buffer_printf(&text, "%sno -O", text.size ? " and " : "");
    }
    if (flags.are_known && !flags.names_cpu)
        buffer_add_text(&text, ", and not for a particular CPU");
    flags.reorders_sums |= flags.level == 'f';
    flags.text = flags.are_known ? pool_take(strings, &text) : NULL;
    return flags;
}
