#include "machine/calibration.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "machine/microarchitecture.h"

/* Raise it when the kernels change, so that old profiles are measured again. */
#define METHOD_VERSION 1
#define LEAST_CPU_SHARE 0.9
#define LEAST_STEADINESS 0.75 /* the median repetition over the best */
#define MOST_OVER_THEORY 2.0  /* turbo can come near this over a nominal frequency */
#define LEAST_DRAM_BYTES (128.0 * MIB)

static int64_t busy_cores(const struct machine *machine)
{
    return (int64_t)fmin((double)machine->allowed_cores, ceil(machine_cpus(machine)));
}

static double theoretical_peak(const struct machine *machine, enum ceiling_kind kind, double cores)
{
    const struct microarchitecture *known = microarchitecture_named(machine->microarchitecture);
    if (!known || kind >= CEILING_DRAM)
        return 0;
    return known->double_flops_per_cycle * (kind == CEILING_SINGLE ? 2 : 1) *
           machine->frequency_hz * cores;
}

static struct ceiling from_theory(const struct machine *machine, enum ceiling_kind kind,
                                  double cores, const char *why, struct pool *strings)
{
    double value = theoretical_peak(machine, kind, cores);
    const char *reason = "it is theoretical";
    if (kind > CEILING_DRAM && machine_cache_per_core(machine, kind, 1) <= 0)
        return (struct ceiling){.reason = "this machine shows no such cache"};
    if (kind >= CEILING_DRAM)
        reason = "a bandwidth can only be measured";
    else if (value <= 0)
        reason = "this CPU's peak is not known in theory";
    return (struct ceiling){.value = value,
                            .reason = pool_printf(strings, "%s, and %s", reason, why)};
}

void ceilings_from_theory(struct ceilings *ceilings, const struct machine *machine, const char *why,
                          struct pool *strings)
{
    double cores = fmin((double)machine->allowed_cores, machine_cpus(machine));
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        ceilings->core[kind] = from_theory(machine, kind, 1, why, strings);
        ceilings->allocation[kind] = from_theory(machine, kind, cores, why, strings);
    }
}

static double usable_memory_bytes(const struct machine *machine)
{
    double installed = machine->memory_bytes > 0 ? (double)machine->memory_bytes : INFINITY;
    double limit = machine->memory_limit_bytes > 0 ? (double)machine->memory_limit_bytes : INFINITY;
    return fmin(installed, limit) / 4;
}

/* The bytes for each thread: well inside the level, and well outside the one before it. 0 if there
 * is no such size. */
static double working_set_bytes(const struct machine *machine, enum ceiling_kind level,
                                double cores)
{
    double l2 = machine_cache_per_core(machine, CEILING_L2, cores);
    double own = machine_cache_per_core(machine, level == CEILING_DRAM ? CEILING_L3 : level, cores);
    if (level == CEILING_DRAM)
        return fmax(LEAST_DRAM_BYTES / cores, 6 * (own + l2));
    if (level == CEILING_L3) /* L3 holds what L2 evicts, so a small L3 adds to L2 */
        return own > l2 / 2 ? fmin(fmax(own / 2, l2 + own / 2), 8 * l2 > 0 ? 8 * l2 : own) : 0;
    return own / 2;
}

static double affordable_bytes(const struct machine *machine, enum ceiling_kind level, double cores)
{
    return fmin(working_set_bytes(machine, level, cores), usable_memory_bytes(machine) / cores);
}

struct path ceilings_cache_path(const struct machine *machine)
{
    bool short_of_memory = affordable_bytes(machine, CEILING_DRAM, (double)busy_cores(machine)) <
                           working_set_bytes(machine, CEILING_DRAM, (double)busy_cores(machine));
    struct path hardware =
        path_of("%d %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                " %" PRId64 " %g %d",
                METHOD_VERSION, machine->architecture, machine->cpu_name ? machine->cpu_name : "",
                machine->cpu_family, machine->cpu_model, machine->threads, machine->l2_bytes,
                machine->l3_bytes, machine->allowed_l3_caches, machine->allowed_numa_nodes,
                machine->cpu_quota, short_of_memory);
    struct path name = path_of("%" PRId64 "-cores-%016" PRIx64 ".json", machine->allowed_cores,
                               hash_bytes(hardware.text, strlen(hardware.text)));
    return user_cache_path(name.text);
}

bool ceilings_load(struct ceilings *ceilings, const struct machine *machine, struct pool *strings)
{
    struct error ignored;
    struct ceilings cached;
    json_t *json = json_read_file(ceilings_cache_path(machine).text, 0, MIB, &ignored);
    ceilings_get(json, &cached, strings);
    json_decref(json);
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        if (cached.core[kind].kernel || cached.allocation[kind].kernel) {
            *ceilings = cached;
            return true;
        }
    }
    return false;
}

int ceilings_store(const struct ceilings *ceilings, const struct machine *machine,
                   struct error *err)
{
    struct path path = ceilings_cache_path(machine);
    if (!path.text[0])
        return error_set(err, "neither HOME nor XDG_CACHE_HOME is set");
    if (directory_create(path_parent(path.text).text, err) < 0)
        return -1;
    json_t *json = json_object();
    json_put_text(json, "cpu_name", machine->cpu_name);
    ceilings_put(json, ceilings);
    return json_replace_file(path.text, json, err);
}

const char **calibration_arguments(const char *program, const struct machine *machine,
                                   struct pool *strings)
{
    /* What matters most comes first, in case the rest is cut short. Each comes again, and DRAM most
     * often, since what other tenants take of a shared machine changes within a second. */
    static const enum ceiling_kind order[] = {
        CEILING_DRAM, CEILING_DOUBLE, CEILING_SINGLE, CEILING_L1,   CEILING_DRAM,
        CEILING_L2,   CEILING_L3,     CEILING_DOUBLE, CEILING_DRAM, CEILING_SINGLE,
        CEILING_L1,   CEILING_L2,     CEILING_L3,     CEILING_DRAM,
    };
    const char **words = memory_new(2 * COUNT_OF(order) + 3, sizeof *words), **next = words;
    *next++ = program;
    *next++ = machine->core_cpus;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        /* On all cores, and then on one. */
        for (int64_t cores = busy_cores(machine); cores > 0; cores = cores > 1 ? 1 : 0) {
            double bytes =
                order[i] >= CEILING_DRAM ? affordable_bytes(machine, order[i], (double)cores) : 0;
            if (order[i] < CEILING_DRAM || bytes > 0)
                *next++ = pool_printf(strings, "%s:%" PRId64 ":%.0f", ceiling_keys[order[i]], cores,
                                      bytes);
        }
    }
    return words;
}

struct measurement {
    enum ceiling_kind kind;
    struct ceiling ceiling;
    double median, cpu_share;
};

static const char *doubt_about(const struct measurement *found, const struct machine *machine,
                               struct pool *strings)
{
    const struct ceiling *ceiling = &found->ceiling;
    double cores = (double)ceiling->threads, theory = theoretical_peak(machine, found->kind, cores);
    if (found->cpu_share < LEAST_CPU_SHARE)
        return pool_printf(strings, "other load took %s of the CPUs during calibration",
                           show_share(1 - found->cpu_share).text);
    if (found->median < LEAST_STEADINESS * ceiling->value)
        return "its repetitions were scattered";
    if (text_starts_with(ceiling->kernel, "neon") && found->kind < CEILING_DRAM &&
        text_equal(machine->microarchitecture, "A64FX"))
        return "it was measured with NEON, and this CPU's SVE is four times as wide";
    if (theory > 0 && ceiling->value > MOST_OVER_THEORY * theory)
        return "it is far above this CPU's theoretical peak";
    if (found->kind == CEILING_DRAM && affordable_bytes(machine, CEILING_DRAM, cores) <
                                           working_set_bytes(machine, CEILING_DRAM, cores) / 2)
        return "the memory limit left too little room to get clear of the caches";
    return NULL;
}

/* A line is: key, threads, bytes of all threads, best, median, CPU share, kernel. */
static bool parse_line(char *line, struct measurement *found, struct pool *strings)
{
    int kind = text_find(strsep(&line, " "), ceiling_keys, CEILING_COUNT);
    if (kind < 0 || !line)
        return false;
    found->kind = (enum ceiling_kind)kind;
    found->ceiling.threads = strtoll(line, &line, 10);
    found->ceiling.working_set_bytes = strtoll(line, &line, 10);
    found->ceiling.value = strtod(line, &line);
    found->median = strtod(line, &line);
    found->cpu_share = strtod(line, &line);
    found->ceiling.kernel = pool_add(strings, line + (*line == ' '));
    return found->ceiling.value > 0 && *line;
}

static void keep_best(struct ceiling *best, const struct ceiling *found)
{
    if (!best->kernel || found->value > best->value)
        *best = *found;
}

size_t calibration_apply(struct ceilings *ceilings, const struct machine *machine, char *output,
                         struct pool *strings)
{
    size_t count = 0;
    for (char *line; (line = strsep(&output, "\n")) && output;) { /* a cut line has no end */
        struct measurement found = {0};
        if (!parse_line(line, &found, strings))
            continue;
        count++;
        found.ceiling.reason = doubt_about(&found, machine, strings);
        if (found.ceiling.threads == 1)
            keep_best(&ceilings->core[found.kind], &found.ceiling);
        if (found.ceiling.threads != busy_cores(machine))
            continue;
        /* A short burst is not throttled; a long job is. */
        double allowed_share = machine_cpus(machine) / (double)found.ceiling.threads;
        if (allowed_share < 1) {
            found.ceiling.value *= allowed_share;
            found.ceiling.reason = "it is scaled down to the CPU quota";
        }
        keep_best(&ceilings->allocation[found.kind], &found.ceiling);
    }
    /* What one core reaches, the allocation reaches by leaving the others idle. */
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++)
        if (ceilings->core[kind].kernel && machine_cpus(machine) >= 1 &&
            ceilings->allocation[kind].kernel &&
            ceilings->core[kind].value > ceilings->allocation[kind].value)
            ceilings->allocation[kind].value = ceilings->core[kind].value;
    return count;
}
