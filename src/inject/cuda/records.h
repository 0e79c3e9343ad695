/* CUPTI's records into entries for the agent. */
#ifndef FIRN_INJECT_CUDA_RECORDS_H
#define FIRN_INJECT_CUDA_RECORDS_H

#include "inject/cuda/cupti.h"

enum {
    MOST_FUNCTIONS = 1024 /* of one domain */
};

/* Learns CUPTI's clock, and the names of the functions that launch, copy, allocate or wait. */
void records_prepare(const struct cupti *cupti);
bool records_want(int domain, uint32_t function);
/* False if the record is of work whose times are not known, as it had not ended. */
bool records_post(const void *record);

#endif
