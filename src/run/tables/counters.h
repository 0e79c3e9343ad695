/* Each rank's counters over time. */
#ifndef FIRN_RUN_TABLES_COUNTERS_H
#define FIRN_RUN_TABLES_COUNTERS_H

#include <stdint.h>

#define SERIES_COUNTER "counter"
#define SERIES_GAUGE "gauge"
#define SERIES_CPU_TIME "cpu-time"
#define SERIES_MPI_TIME "mpi-time"
#define SERIES_RESIDENT_MEMORY "resident-memory"

struct series_row {
    int64_t id, rank;
    const char *name, *unit, *kind, *caveat;
    int64_t requested, start_ns;
    double coverage;
};

struct point_row {
    int64_t series, time_ns;
    double value;
};

#endif
