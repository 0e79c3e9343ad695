#include "base/units.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MOST_RUNGS = 8
};

struct rung {
    const char *name;
    double size;
    double from; /* the least value shown in this unit, if larger than `size` */
};

/* web/src/ui/format.ts has the rows that the page needs, and tests/unit/units.tsv holds both to the
 * same cases. */
/* clang-format off */
static const struct ladder {
    const char *units; /* the names by which it is asked for */
    struct rung rungs[MOST_RUNGS];
} ladders[] = {
    {"s ns", {{"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60, 600}, {"h", 3600, 7200}}},
    {"byte bytes KiB", {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"PiB", 0x1p50}}},
    {"byte/s B/s", {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}, {"PB/s", 1e15}}},
    {"KiB/s", {{"KiB/s", 1}, {"MiB/s", 0x1p10}, {"GiB/s", 0x1p20}, {"TiB/s", 0x1p30}}},
    {"bit/s", {{"Mb/s", 1e6}, {"Gb/s", 1e9}, {"Tb/s", 1e12}}},
    {"J", {{"J", 1}, {"Wh", 3600}, {"kWh", 3.6e6}, {"MWh", 3.6e9}}},
    {"flop", {{"FLOP", 1}, {"kFLOP", 1e3}, {"MFLOP", 1e6}, {"GFLOP", 1e9}, {"TFLOP", 1e12}, {"PFLOP", 1e15}, {"EFLOP", 1e18}, {"ZFLOP", 1e21}}},
    {"flop/s", {{"FLOP/s", 1}, {"kFLOP/s", 1e3}, {"MFLOP/s", 1e6}, {"GFLOP/s", 1e9}, {"TFLOP/s", 1e12}, {"PFLOP/s", 1e15}, {"EFLOP/s", 1e18}}},
    {"count", {{"", 1}, {"k", 1e3, 1e5}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}, {"E", 1e18}}},
    {"count/s", {{"/s", 1}, {"k/s", 1e3, 1e5}, {"M/s", 1e6}, {"G/s", 1e9}, {"T/s", 1e12}, {"P/s", 1e15}}},
};
/* clang-format on */

/* A value may be given in one of the rungs, as in KiB. */
static double size_of_unit(const struct ladder *ladder, const char *unit)
{
    for (const struct rung *rung = ladder->rungs; rung < ladder->rungs + MOST_RUNGS; rung++)
        if (text_equal(rung->name, unit))
            return rung->size;
    return 1;
}

/* A value that would be rounded up to the next rung stands on it: 1.00 s, and not 1000 ms. */
static const struct rung *rung_for(const struct ladder *ladder, double size)
{
    const struct rung *rung = ladder->rungs;
    while (rung + 1 < ladder->rungs + MOST_RUNGS && rung[1].name &&
           size >= fmax(rung[1].from, rung[1].size) - rung->size / 2)
        rung++;
    return rung;
}

struct scale scale_for(const char *unit, double typical)
{
    for (const struct ladder *ladder = ladders; ladder < ladders + COUNT_OF(ladders); ladder++) {
        if (!text_matches_any(unit, ladder->units))
            continue;
        double given = size_of_unit(ladder, unit);
        const struct rung *rung =
            rung_for(ladder, fabs(typical) > 0 ? fabs(typical) * given : given);
        return (struct scale){rung->size / given, rung->name};
    }
    return (struct scale){1, unit};
}

PRINTF_LIKE(1) static struct shown shown_of(const char *format, ...)
{
    struct shown shown;
    va_list args;
    va_start(args, format);
    vsnprintf(shown.text, sizeof shown.text, format, args);
    va_end(args);
    return shown;
}

static bool is_plain_count(struct scale scale)
{
    return !*scale.unit || *scale.unit == '/';
}

struct shown show_in_unit(double value, const char *unit)
{
    if (text_equal(unit, "ratio"))
        return show_share(value);
    struct scale scale = scale_for(unit, value);
    value /= scale.divisor;
    double size = fabs(value);
    if (is_plain_count(scale))
        return shown_of(size < 100 ? "%.3g%s" : "%.0f%s", value, scale.unit);
    return shown_of("%.*f %s", size == 0 ? 0 : (size < 99.95) + (size < 9.995), value, scale.unit);
}

struct shown show_scaled(double value, struct scale scale)
{
    value /= scale.divisor;
    double size = fabs(value);
    if (size == 0 || !(size < 999.95) || (is_plain_count(scale) && value == floor(value)))
        return shown_of(size < 1e20 ? "%.0f" : "%.3e", value);
    if (size < 1e-4)
        return shown_of("%.2e", value);
    return shown_of("%.*f", size >= 1 ? 1 + (size < 99.995) : 2 - (int)floor(log10(size)), value);
}

struct shown show_with_unit(double value, struct scale scale)
{
    return shown_of("%s%s%s", show_scaled(value, scale).text, is_plain_count(scale) ? "" : " ",
                    scale.unit);
}

struct shown show_seconds(double seconds)
{
    return show_in_unit(seconds, "s");
}

struct shown show_bytes(double bytes)
{
    return show_in_unit(bytes, "byte");
}

struct shown show_joules(double joules)
{
    return show_in_unit(joules, "J");
}

struct shown show_count(double count)
{
    return show_in_unit(count, "count");
}

struct shown show_flop_rate(double flops_per_second)
{
    return show_in_unit(flops_per_second, "flop/s");
}

struct shown show_byte_rate(double bytes_per_second)
{
    return show_in_unit(bytes_per_second, "byte/s");
}

struct shown show_bit_rate(double bytes_per_second)
{
    return show_in_unit(8 * bytes_per_second, "bit/s");
}

struct shown show_share(double share)
{
    return shown_of("%.1f%%", share * 100);
}

struct shown show_change(double share)
{
    return isfinite(share) ? shown_of("%+.1f%%", share * 100) : (struct shown){"new"};
}

struct shown show_elapsed(double seconds)
{
    long long whole = llrint(seconds);
    if (whole >= 3600)
        return shown_of("%lldh %lldm %llds", whole / 3600, whole / 60 % 60, whole % 60);
    return whole >= 60 ? shown_of("%lldm %llds", whole / 60, whole % 60) : shown_of("%llds", whole);
}

struct spelling {
    const char *patterns;
    double factor;
};

static const char *read_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end > text && isfinite(*value) ? end + strspn(end, " ") : "?";
}

static const char *read_prefix(const char *text, double *value)
{
    static const char letters[] = "KMGT";
    const char *letter = *text ? strchr(letters, *text == 'k' ? 'K' : *text) : NULL;
    if (!letter)
        return text;
    *value *= pow(text[1] == 'i' ? 1024 : 1000, (double)(letter - letters + 1));
    return text + 1 + (text[1] == 'i');
}

static bool read_unit(const char *text, const struct spelling *units, double *value)
{
    while (units->patterns && !text_matches_any(text, units->patterns))
        units++;
    *value *= units->factor;
    return units->patterns;
}

bool parse_bytes(const char *text, double *bytes)
{
    text = read_number(text, bytes);
    return !*text || text_equal(read_prefix(text, bytes), "B");
}

bool parse_seconds(const char *text, double *seconds)
{
    static const struct spelling units[] = {{"s", 1},     {"ms", 1e-3},  {"us µs μs", 1e-6},
                                            {"ns", 1e-9}, {"ps", 1e-12}, {0}};
    text = read_number(text, seconds);
    return !*text || read_unit(text, units, seconds);
}

bool parse_byte_rate(const char *text, double *bytes_per_second)
{
    static const struct spelling units[] = {{"B/s Bps", 1}, {"b/s bps bit/s bit", 0.125}, {0}};
    return read_unit(read_prefix(read_number(text, bytes_per_second), bytes_per_second), units,
                     bytes_per_second);
}
