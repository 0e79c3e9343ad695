/* The processes of a job, and the agents that recorded them. */
#ifndef FIRN_RUN_TABLES_RANKS_H
#define FIRN_RUN_TABLES_RANKS_H

#include <stdbool.h>
#include <stdint.h>

#define SAMPLER_NONE "none"
#define UNKNOWN_HOST "unknown" /* of an imported trace that names none */

struct rank_row {
    int64_t id;
    const char *host; /* NULL for a rank that left nothing */
    int64_t start_ns, unix_ns, ended, exit_code, signal;
    int64_t wall_ns, user_ns, system_ns, peak_rss_bytes;
};

struct collector_row {
    int64_t rank;
    const char *sampler;
    int64_t period_ns, sees_kernel, cpu_ns, peak_rss_bytes, interrupt_ns;
    int64_t from_ns, until_ns;
};

/* What a sampler's data can tell. Logic asks this, and never for a sampler by name. */
struct sampler_traits {
    bool takes_samples;
    bool folds_kernel; /* time in the kernel counts for the user code that caused it */
    bool reads_registers;
};

/* An unknown name, or NULL, has no trait. */
struct sampler_traits sampler_traits(const char *sampler);

#endif
