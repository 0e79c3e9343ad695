/* Simulated time is in whole picoseconds, which are enough for 53 days. */
#ifndef FIRN_COMM_PICOSECONDS_H
#define FIRN_COMM_PICOSECONDS_H

#include <stdint.h>

#define PS_PER_NS INT64_C(1000)
#define PS_PER_US INT64_C(1000000)
#define PS_PER_S INT64_C(1000000000000)
#define LATEST_PS (INT64_C(1) << 62)

#endif
