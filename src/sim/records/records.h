/* The record files of one shard. After a failure nothing more is written, and its error is kept. */
#ifndef FIRN_SIM_RECORDS_RECORDS_H
#define FIRN_SIM_RECORDS_RECORDS_H

#include "sim/simulation.h"

/* Writes what is known at the start. */
struct records *records_open(struct simulation *simulation, const char *directory,
                             const char *name);
/* Both write the periodic records that are due by `time_ps`: records_catch_up those of the ranks,
 * and records_sample_devices, in the first shard, those of the network. */
void records_catch_up(struct records *records, int64_t time_ps);
void records_sample_devices(struct records *records, int64_t time_ps);
/* After the run's tables are made. */
void records_finish(struct records *records);

/* These accept NULL. */
bool records_have_failed(const struct records *records);
int records_result(const struct records *records, struct error *err);
void records_free(struct records *records);

#endif
