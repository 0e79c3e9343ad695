#include "agent/collector.h"

extern const struct collector steps_collector, sampling_collector, states_collector,
    counted_copy_collector, markers_collector, mpi_collector, gpu_collector,
    attached_accounts_collector, counters_collector;

const struct collector *const collectors[MOST_COLLECTORS] = {
    &steps_collector,    /* it pauses the others, and writes nothing */
    &sampling_collector, /* next, as its records open the journal and each bucket */
    &states_collector,
    &counted_copy_collector,
    &mpi_collector,
    &gpu_collector,
    &markers_collector, /* after those that name phases, as it tells when there were too many */
    &attached_accounts_collector,
    &counters_collector, /* last, as it reads the totals of the others */
};
