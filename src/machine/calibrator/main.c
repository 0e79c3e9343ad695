/* firn-calibrate [--only SET] CPU[,CPU...] KEY:THREADS:BYTES...
 * Measures each ceiling in turn and prints its line at once, so that a cut run is of use too:
 * key, threads, bytes of all threads, best, median, CPU share, kernel. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "machine/calibrator/team.h"

#define SECONDS_FOR_CEILING 0.05
/* After this long, no ceiling is measured a second time. */
#define REPEATING_NS (2 * NS_PER_S)

static bool is_repeat(char *const *first, char *const *order)
{
    while (!text_equal(*first, *order))
        first++;
    return first < order;
}

static bool measure(char *order, const struct kernels *set, const int *cpus, size_t cpu_count)
{
    const char *key = strsep(&order, ":");
    struct trial trial = {.cpus = cpus, .seconds = SECONDS_FOR_CEILING};
    trial.threads = order ? strtoul(order, &order, 10) : 0;
    if (trial.threads == 0 || trial.threads > cpu_count || *order != ':')
        return false;
    trial.bytes_per_thread = strtoul(order + 1, NULL, 10);
    if (text_starts_with(key, "flops"))
        trial.peak = text_equal(key, "flops_sp") ? set->peak_single : set->peak_double;
    else
        trial.triad = set->triad;
    struct timing timing;
    struct error err;
    if (team_measure(&trial, &timing, &err) < 0) {
        fprintf(stderr, "firn-calibrate: %s: %s\n", key, err.text);
        return false;
    }
    printf("%s %zu %zu %.6g %.6g %.3f %s %s\n", key, trial.threads, timing.bytes, timing.best,
           timing.median, timing.cpu_share, set->name, trial.peak ? "multiply-add" : "triad");
    return fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    const char *only = argc > 2 && text_equal(argv[1], "--only") ? argv[2] : NULL;
    char **words = argv + (only ? 3 : 1);
    const struct kernels *set = all_kernels;
    while (set->name && (!set->usable() || (only && !text_equal(set->name, only))))
        set++;
    if (!set->name || argc < 2 || !words[0] || !words[1]) {
        fputs(set->name ? "firn-calibrate is started by 'firn calibrate'\n"
                        : "this CPU lacks that instruction set\n",
              stderr);
        return 2;
    }
    ARRAY(int) cpus = {0};
    for (char *list = *words++, *cpu; (cpu = strsep(&list, ","));)
        *array_push(&cpus) = (int)strtol(cpu, NULL, 10);
    bool whole = true;
    int64_t start_ns = now_ns();
    for (char **order = words; *order; order++) {
        char copy[128];
        snprintf(copy, sizeof copy, "%s", *order);
        if (now_ns() - start_ns < REPEATING_NS || !is_repeat(words, order))
            whole &= measure(copy, set, cpus.items, cpus.count);
    }
    team_release();
    array_free(&cpus);
    return !whole;
}
