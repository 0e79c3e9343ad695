#ifndef FIRN_RUN_MACHINE_H
#define FIRN_RUN_MACHINE_H

#include <stdint.h>

#include "run/ceilings.h"

/* Hardware plus allocation. A number that is not known is 0. */
struct machine {
    const char *host, *architecture, *cpu_vendor, *cpu_name, *microarchitecture;
    int64_t cpu_family, cpu_model;
    double frequency_hz;
    int64_t packages, cores, threads, memory_bytes;
    int64_t l1_bytes, l2_bytes, l3_bytes; /* one cache of each level */
    int64_t l2_caches;
    int64_t vector_bits; /* of the widest floating-point instructions, on x86-64 */
    int64_t allowed_cores, allowed_threads, allowed_l3_caches, allowed_numa_nodes;
    const char *core_cpus; /* one CPU of each allowed core, as "0,1,4" */
    double cpu_quota;      /* in CPUs */
    int64_t memory_limit_bytes;
};

/* How many CPUs' worth of time the allocation may use. */
double machine_cpus(const struct machine *machine);
/* The cache of a level that each of so many busy cores has to itself. */
double machine_cache_per_core(const struct machine *machine, enum ceiling_kind level, double cores);

#endif
